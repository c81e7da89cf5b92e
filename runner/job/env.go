package job

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"sweeptui/model"
	"sweeptui/model/redact"
	"sweeptui/results/store"
	"sweeptui/runner/executor"
)

// AttemptVariable tells a job's commands the directory of their attempt.
const AttemptVariable = "SWEEPTUI_ATTEMPT_DIR"

// A jobEnv is an attempt's runtime environment: its nodes, devices, port and secrets, which fill in the templates of its commands.
type jobEnv struct {
	allocation executor.Allocation
	port       int
	url        string
	values     model.Params // for the template variables that are known only at run time, such as port
	secrets    map[string]string
	masker     redact.Masker
	pinned     []string // the environment variables that the sweep's setup script may not change: they are restored after it
}

// enterJobEnv turns this process's directory and environment into the job's, so that the built-in client has them too.
// Even with an error, it returns a jobEnv that is complete enough to run the clean-up.
func enterJobEnv(attempt store.Attempt, plan *model.Plan, job *model.Job, allocation executor.Allocation, port int) (*jobEnv, error) {
	inherited := os.Environ()
	e := &jobEnv{
		allocation: allocation,
		port:       port,
		url:        fmt.Sprint("http://127.0.0.1:", port),
		secrets:    takeSecrets(plan.Secrets),
	}
	if allocation.HasDeviceList {
		e.pinned = append(e.pinned, allocation.DeviceVariable)
	}
	var urlErr error
	if job.Server != nil && len(job.Server.URL) > 0 {
		e.url, urlErr = e.render(job.Server.URL, nil)
	}
	err := errors.Join(
		urlErr,
		e.setValues(attempt),
		os.Chdir(plan.Dir),
		os.Setenv("PWD", plan.Dir),
		os.Setenv(AttemptVariable, attempt.Path()),
		e.setEnv(job.Env),
	)
	if job.Server == nil || len(job.Server.URL) == 0 {
		ownHosts := slices.Concat(allocation.Hosts, allocation.Addresses, []string{"127.0.0.1", "localhost"})
		bypassProxy(slices.Compact(ownHosts), job.Env)
	}
	e.masker = redact.NewMasker(append(inherited, os.Environ()...))
	return e, err
}

// render fills in a template, from values first and then from the jobEnv's own values.
func (e *jobEnv) render(text model.Template, values model.Params) (string, error) {
	return text.Render(slices.Concat(values, e.values), e.secrets)
}

// takeSecrets reads the plan's secrets from the environment, and removes the variables that carried them.
func takeSecrets(names []string) map[string]string {
	secrets := map[string]string{}
	for _, name := range names {
		if value, ok := os.LookupEnv(redact.SecretPrefix + name); ok {
			secrets[name] = value
		}
	}
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(name, redact.SecretPrefix) {
			os.Unsetenv(name)
		}
	}
	return secrets
}

func (e *jobEnv) setValues(attempt store.Attempt) error {
	self, err := os.Executable() // may differ from the run's copy of sweeptui, if this node has another architecture
	e.values = model.Params{
		{Name: "port", Value: model.ValueOf(e.port)},
		{Name: "url", Value: model.ValueOf(e.url)},
		{Name: "devices", Value: model.ValueOf(strings.Join(e.allocation.Devices, ","))},
		{Name: "job", Value: model.ValueOf(attempt.UniqueName())},
		{Name: "hosts", Value: model.ValueOf(e.allocation.Hosts)},
		{Name: "head", Value: model.ValueOf(e.allocation.Hosts[0])},
		{Name: "addresses", Value: model.ValueOf(e.allocation.Addresses)},
		{Name: "sweeptui", Value: model.ValueOf(self)},
	}
	return err
}

func (e *jobEnv) setEnv(variables []model.EnvVar) error {
	var errs []error
	for _, v := range variables {
		e.pinned = append(e.pinned, v.Name)
		if v.Unset {
			os.Unsetenv(v.Name)
			continue
		}
		value, err := e.render(v.Value, nil)
		errs = append(errs, err, os.Setenv(v.Name, value))
	}
	return errors.Join(errs...)
}

// bypassProxy keeps a user's own client, and a router's traffic to its workers, away from the site's proxy.
// It does so even if no proxy is set, since setup may yet set one.
func bypassProxy(hosts []string, declared []model.EnvVar) {
	given := cmp.Or(os.Getenv("no_proxy"), os.Getenv("NO_PROXY"))
	if given == "*" {
		return
	}
	if given != "" {
		hosts = append([]string{given}, hosts...)
	}
	for _, name := range []string{"no_proxy", "NO_PROXY"} {
		unset := slices.ContainsFunc(declared, func(v model.EnvVar) bool { return v.Name == name && v.Unset })
		if !unset {
			os.Setenv(name, strings.Join(hosts, ","))
		}
	}
}
