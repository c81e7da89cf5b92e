package sweep

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"sweeptui/model"
	"sweeptui/model/lazy"
	"sweeptui/model/redact"
	"sweeptui/model/yamltree"
)

// findSecrets records the secrets that are written in the sweep file, so that the plan can hold their names instead.
// x is the expander, which turns that file into a plan.
func (x *expander) findSecrets() {
	add := func(name, value string) {
		if slices.Contains(slices.Collect(maps.Values(x.secrets)), value) {
			return
		}
		name = strings.ToUpper(strings.NewReplacer("-", "_", ".", "_").Replace(model.Slug(name)))
		unique := name
		for n := 2; x.secrets[unique] != ""; n++ {
			unique = name + "_" + strconv.Itoa(n)
		}
		x.secrets[unique] = value
	}
	for key, value := range yamltree.Entries(x.mapping(x.Env.node, "env")) {
		if !yamltree.IsNull(value) && redact.IsSecret(key.Value, value.Value) && !strings.Contains(value.Value, "${{") {
			add(key.Value, value.Value)
		}
	}
	for _, value := range []*yaml.Node{
		x.Env.node, x.Setup.node, x.Server.Command.node, x.Server.URL.node, x.Server.Ready.node, x.Server.Reset.node,
		x.Server.Metrics.node, x.Server.Stop.node, x.Client.Command.node, x.Eval.Command.node,
	} {
		walk(value, func(n *yaml.Node) {
			for _, secret := range redact.SecretsIn(n.Value) {
				add(secret.Name, secret.Value)
			}
		})
	}
}

// secretVariables returns the file's secrets as NAME=value, which is how they reach the jobs.
func (x *expander) secretVariables() (environment []string) {
	for _, name := range slices.Sorted(maps.Keys(x.secrets)) {
		environment = append(environment, redact.SecretPrefix+name+"="+x.secrets[name])
	}
	return environment
}

// yamlEntry finds a key and its scalar as the file spells it, escapes and all.
var yamlEntry = lazy.Regexp(`([\w.-]+)["']?: +(?:"((?:\\.|[^"\\])*)"|'((?:''|[^'])*)'|([^\s"'\[{][^\s,\]}]*))`)

// masker returns a Masker for the file's secrets. It scans the raw text, so it also finds secrets in comments or in invalid
// YAML.
func (x *expander) masker() redact.Masker {
	environment := x.secretVariables()
	for line := range strings.Lines(string(x.source)) {
		for _, secret := range redact.SecretsIn(line) {
			environment = append(environment, redact.SecretPrefix+"="+secret.Value) // the prefix alone marks a value as secret
		}
		for _, entry := range yamlEntry().FindAllStringSubmatch(line, -1) {
			key := entry[1]
			value := cmp.Or(entry[2:]...)
			// An upper-case key is probably an environment variable. NewMasker judges whether its value is a secret.
			if !strings.Contains(value, "${{") && (key == strings.ToUpper(key) || isCredential(redact.Secret{Name: key, Value: value})) {
				environment = append(environment, key+"="+value)
			}
		}
	}
	return redact.NewMasker(environment)
}

// hideSecrets turns literal text into a template in which each secret is replaced by a reference to its name.
func (x *expander) hideSecrets(text string) (parts model.Template) {
	names := slices.Sorted(maps.Keys(x.secrets))
	slices.SortStableFunc(names, func(a, b string) int { return len(x.secrets[b]) - len(x.secrets[a]) })
	for _, name := range names {
		if before, after, found := strings.Cut(text, x.secrets[name]); found {
			return slices.Concat(x.hideSecrets(before), model.Template{{Secret: name}}, x.hideSecrets(after))
		}
	}
	if text == "" {
		return nil
	}
	return model.Literal(text)
}

var credentialName = lazy.Regexp(`(?i)(api.?key|secret|password)$`)

// minCredentialLength is the length from which a suspected secret counts as a credential, whatever its name.
const minCredentialLength = 12

// isCredential is a stricter test than redact.IsSecret. It passes over a setting such as --eos-token, which a matrix may well vary.
func isCredential(s redact.Secret) bool {
	return (len(s.Value) >= minCredentialLength || credentialName().MatchString(s.Name)) && !strings.Contains(s.Value, model.Masked)
}

// refuseSecretsUnder refuses any secret in n, a node whose values the plan saves unmasked. name is n's key.
func (x *expander) refuseSecretsUnder(name string, n *yaml.Node) {
	switch n.Kind {
	case yaml.MappingNode:
		for key, value := range yamltree.Entries(n) {
			x.refuseSecretsUnder(key.Value, value)
		}
	case yaml.SequenceNode:
		for _, item := range n.Content {
			x.refuseSecretsUnder(name, item)
			if strings.HasPrefix(item.Value, "-") {
				name = item.Value // the next word is this flag's value
			} else if strings.HasPrefix(name, "-") {
				name = ""
			}
		}
	default:
		if redact.IsSecret(name, n.Value) && !strings.Contains(n.Value, "${{") {
			x.refuseSecrets(n, redact.Secret{Name: name, Value: n.Value})
		}
		x.refuseSecrets(n, redact.SecretsIn(n.Value)...)
	}
}

// refuseSecrets records an error for a secret in a place where it cannot be masked, such as a matrix value, which becomes part
// of a job's name.
func (x *expander) refuseSecrets(at *yaml.Node, secrets ...redact.Secret) {
	for _, secret := range secrets {
		if isCredential(secret) && x.err == nil {
			x.fail(at, "the secret given to %s would be saved in the run; export it in your shell, and use $VARIABLE here", secret.Name)
			x.err.Excerpt = "" // the line may hold more secrets
		}
	}
}
