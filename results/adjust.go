package results

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sweeptui/model"
)

// Adjustments are what a user knows about results that their files do not state.
type Adjustments struct {
	// Price is the cost of a GPU-hour: a number, or an expression over a config's params. It replaces the sweep's price.
	Price string
	// SameModel says that the models in the results are checkpoints of one model, such as its FP8 and BF16 weights. Their
	// configs are then compared, although different models are normally different workloads.
	SameModel bool
}

// Apply returns the results as adjusted. It leaves the given ones as they are.
func (a Adjustments) Apply(results *model.Results) (*model.Results, error) {
	if a == (Adjustments{}) {
		return results, nil
	}
	adjusted := *results
	adjusted.Configs = slices.Clone(results.Configs)
	if a.SameModel {
		for i := range adjusted.Configs {
			mergeCheckpoint(&adjusted.Configs[i])
		}
	}
	if a.Price != "" {
		if err := setPrices(adjusted.Configs, a.Price); err != nil {
			return nil, fmt.Errorf("price %q: %w", a.Price, err)
		}
	}
	return &adjusted, nil
}

// mergeCheckpoint moves the model's name from a config's workload to its params, so that checkpoints are compared.
// If the params also name the base model, as the InferenceX benchmark's do, that name goes into the workload and keeps
// different models apart.
func mergeCheckpoint(c *model.Config) {
	checkpoint := c.WorkloadSpec.Model
	if checkpoint == "" {
		return
	}
	if c.Params.Get("model") == "" {
		c.Params = c.Params.With("model", model.ValueOf(checkpoint))
	}
	c.WorkloadSpec.Model = cmp.Or(c.Params.Get("infmax_model_prefix"), c.Params.Get("model_prefix")).String()
	c.Workload = c.WorkloadSpec.String()
}

// setPrices evaluates text for each config, and sets its price and the cost metrics that follow from the price.
func setPrices(configs []model.Config, text string) error {
	source := strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(text), "${{"), "}}")
	var names []string
	for i := range configs {
		for _, p := range configs[i].Params {
			if !slices.Contains(names, p.Name) {
				names = append(names, p.Name)
			}
		}
	}
	expression, err := model.Compile(source, names)
	if err != nil {
		return fmt.Errorf("write a number such as 2.5, without a currency, or an expression over params: %w", err)
	}
	for i := range configs {
		c := &configs[i]
		v, err := expression.Eval(c.Params)
		if err != nil {
			return fmt.Errorf("for %s: %w", c.Name, err)
		}
		price, err := model.ParsePrice(v)
		if err != nil {
			return fmt.Errorf("for %s it %w", c.Name, err)
		}
		c.Trials = slices.Clone(c.Trials)
		c.SetPrice(price)
	}
	return nil
}
