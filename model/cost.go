package model

import "fmt"

// IsCost reports whether m is worked out from a price.
func (m Metric) IsCost() bool { return m == CostPerMOutput || m == CostPerMTotal }

// GPUHoursPerMillion is how long one GPU takes for a million tokens.
func GPUHoursPerMillion(tokensPerSecondPerGPU float64) float64 {
	const secondsPerHour = 3600
	return 1e6 / (tokensPerSecondPerGPU * secondsPerHour)
}

// SetPrice sets the price of a GPU-hour, and computes the cost metrics of each trial and of the pooled figures. A price of 0
// removes the cost metrics.
func (c *Config) SetPrice(price float64) {
	c.Price = price
	c.Pooled.setCosts(price)
	for i := range c.Trials {
		c.Trials[i].Metrics.setCosts(price)
	}
}

func (ms *Metrics) setCosts(price float64) {
	ms.setCost(CostPerMOutput, OutputTPSPerGPU, price)
	ms.setCost(CostPerMTotal, TotalTPSPerGPU, price)
}

func (ms *Metrics) setCost(cost, throughput Metric, price float64) {
	if perGPU, ok := ms.Get(throughput); ok && price > 0 {
		ms.Set(cost, price*GPUHoursPerMillion(perGPU))
	} else {
		ms.Delete(cost)
	}
}

// ParsePrice reads the price of a GPU-hour. Null gives 0, which stands for no price.
func ParsePrice(v Value) (float64, error) {
	if v == "" {
		return 0, nil
	}
	price, ok := Numeric(v)
	if !ok || price <= 0 {
		return 0, fmt.Errorf("must be a number above 0, without a currency, not %s", string(v))
	}
	return price, nil
}
