package sweep

import (
	"encoding/json"
	"reflect"

	"github.com/invopop/jsonschema"

	"sweeptui/model"
)

type schema = jsonschema.Schema

// Schema returns the JSON Schema of a sweep file. The schema checks keys and types; only Parse checks that they make sense together.
func Schema(executors []string) []byte {
	root := reflectSchema[file]()
	root.Properties.Value("executor").AnyOf = choice(executors...).AnyOf
	root.Version = "http://json-schema.org/draft-07/schema#"
	root.Title = "sweeptui sweep"
	// With the user's own client, load may hold anything.
	root.If = &schema{Required: []string{"client"}}
	root.Else = &schema{Properties: jsonschema.NewProperties()}
	root.Else.Properties.Set("load", oneOrMore(&schema{Ref: "#/$defs/block"}))
	root.Definitions = jsonschema.Definitions{"block": loadSchema()} // a block is one mapping under load
	text, _ := json.MarshalIndent(root, "", "  ")                    // a schema holds nothing that JSON refuses
	return append(text, '\n')
}

func reflectSchema[T any]() *schema {
	reflector := jsonschema.Reflector{
		Anonymous: true, DoNotReference: true, RequiredFromJSONSchemaTags: true,
		LookupComment: func(t reflect.Type, name string) string {
			if name == "" {
				return ""
			}
			field, _ := t.FieldByName(name)
			return field.Tag.Get("help")
		},
	}
	s := reflector.ReflectFromType(reflect.TypeFor[T]())
	s.Version = ""
	return s
}

// loadSchema is the schema of one mapping under load, for the built-in client.
func loadSchema() *schema {
	block := &schema{Type: "object", Properties: jsonschema.NewProperties(), AdditionalProperties: jsonschema.FalseSchema}
	for _, key := range model.LoadKeys {
		// takes reports whether the parser accepts v for this key. It gives the type of any key that is not named below.
		takes := func(v model.Value) bool {
			_, err := model.DecodeLoad(model.Params{{Name: key.Name, Value: v}})
			return err == nil
		}
		var value *schema
		switch {
		case key.Name == "api":
			value = choice(model.Completions, model.Chat)
		case key.Name == "arrival":
			value = choice(model.Poisson, model.Uniform)
		case key.Name == "mix":
			value = anyOf(&schema{Type: "array", Items: ofType("object")}, orExpression())
		case key.Name == "turns":
			value = anyOf(number{}.JSONSchema(), &schema{Const: "all"}, distributionSchema(number{}.JSONSchema()))
		case key.Name == "isl" || key.Name == "osl":
			value = anyOf(number{}.JSONSchema(), distributionSchema(number{}.JSONSchema()))
		case key.Name == "think": // a user's pause between turns, as a duration
			value = anyOf(text{}.JSONSchema(), distributionSchema(text{}.JSONSchema()))
		case takes("{}"):
			value = orExpression("object")
		case takes(`"1s"`):
			value = text{}.JSONSchema()
		default:
			value = number{}.JSONSchema()
		}
		value = oneOrMore(value)
		if key.Name == "concurrency" || key.Name == "rate" {
			value.AnyOf = append(value.AnyOf, reflectSchema[search]())
		}
		value.Description = key.Help
		block.Properties.Set(key.Name, value)
	}
	limits := texts{}.JSONSchema()
	limits.Description = "Limits for this block, in place of the sweep's."
	block.Properties.Set("slo", limits)
	return block
}

// distributionSchema is the schema of a value that is drawn at random, given as a mapping with at least a mean.
func distributionSchema(value *schema) *schema {
	s := &schema{Type: "object", Properties: jsonschema.NewProperties(), AdditionalProperties: jsonschema.FalseSchema, Required: []string{"mean"}}
	for _, key := range model.DistributionKeys {
		s.Properties.Set(key, value)
	}
	return s
}

func ofType(names ...string) *schema { return &schema{Extras: map[string]any{"type": names}} }

// orExpression allows the given types, null, and a string that holds a ${{ }} expression.
func orExpression(names ...string) *schema {
	s := ofType(append(names, "string", "null")...)
	s.Pattern = `\$\{\{`
	return s
}

func anyOf(choices ...*schema) *schema { return &schema{AnyOf: choices} }
func oneOrMore(s *schema) *schema      { return anyOf(s, &schema{Type: "array", Items: s}) }
func mappingOf(value *schema) *schema  { return &schema{Type: "object", AdditionalProperties: value} }

func choice[T ~string](words ...T) *schema {
	s := &schema{}
	for _, word := range words {
		s.Enum = append(s.Enum, word)
	}
	return anyOf(s, orExpression())
}

// The jsonschema library calls the methods below, for the types of the sweep file's fields in file.go.

// JSONSchemaExtend lets any mapping have keys that begin with anchorPrefix, where users define YAML anchors.
func (section) JSONSchemaExtend(s *schema) {
	s.PatternProperties = map[string]*schema{"^" + anchorPrefix: jsonschema.TrueSchema}
}

func (text) JSONSchema() *schema      { return ofType("string", "number", "boolean", "null") }
func (texts) JSONSchema() *schema     { return oneOrMore(text{}.JSONSchema()) }
func (number) JSONSchema() *schema    { return orExpression("number") }
func (toggle) JSONSchema() *schema    { return ofType("boolean") }
func (threshold) JSONSchema() *schema { return ofType("integer", "boolean") }
func (metric) JSONSchema() *schema    { return choice(model.MetricNames...) }
func (executor) JSONSchema() *schema  { return &schema{} } // Schema fills in the names
func (restart) JSONSchema() *schema   { return choice(restartNever, restartEachTrial) }
func (variables) JSONSchema() *schema { return mappingOf(text{}.JSONSchema()) }
func (loads) JSONSchema() *schema     { return oneOrMore(ofType("object")) }
func (trials) JSONSchema() *schema    { return anyOf(ofType("integer"), reflectSchema[trialRange]()) }
func (tuning) JSONSchema() *schema    { return anyOf(ofType("boolean"), reflectSchema[tuneSettings]()) }
func (goal) JSONSchema() *schema      { return choice(model.GoalBest, model.GoalFrontier) }

func (commands) JSONSchema() *schema {
	return anyOf(ofType("string"), mappingOf(ofType("string", "null")))
}

func (matrix) JSONSchema() *schema {
	s := &schema{Type: "object", Properties: jsonschema.NewProperties()}
	include := oneOrMore(ofType("object"))
	exclude := oneOrMore(ofType("object"))
	include.Description = "Values to add to the combinations that they match, or else new jobs."
	exclude.Description = "Combinations to leave out."
	s.Properties.Set("include", include)
	s.Properties.Set("exclude", exclude)
	return s
}
