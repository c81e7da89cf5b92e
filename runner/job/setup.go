package job

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"

	"sweeptui/model"
	"sweeptui/model/redact"
)

// "Setup" is the sweep's setup script, such as `module load` or `source venv/bin/activate`. It runs before each of the job's
// commands, in the same shell. The "worker" is this process, which starts the commands and masks secrets in their logs.

// Setup's shell writes to the worker on descriptor reportFD, and reads the reply on reportFD+1. The numbers are higher than any
// that scripts commonly use.
const reportFD = 47

// setupFrame is the bash code around the user's setup (%[1]s).
//
// The trap exits at any failing line of setup, but unlike set -e not inside a script that setup sources, where BASH_SOURCE is
// not empty. The block then sends the worker the exported variables (compgen -e) and those with no lower case in their names
// (compgen -v -X), so that it can mask the secrets among them, and waits for its reply. Standard error is discarded there so
// that set -x does not print the variables.
const setupFrame = `trap '(( ${#BASH_SOURCE[@]} )) || exit' ERR
%[1]s
__status=$?; trap - ERR; (( __status == 0 )) || exit $__status; unset __status
{
  { compgen -e; compgen -v -X '*[[:lower:]]*'; } | while read -r __name; do
    [[ $__name == BASH* ]] || printf '%%s=%%s\0' "$__name" "${!__name-}"
  done
  printf '\0'; read -r _
} >&%[2]d <&%[3]d 2>/dev/null || :
exec %[2]d>&- %[3]d<&-
`

// scriptVariable carries shell code that may hold a secret. Every user can see a process's arguments, but not its environment.
const scriptVariable = "__SWEEPTUI_SCRIPT"

// runScriptVariable unsets that variable and runs its code. A syntax error ends only eval, so the second line exits on a failure.
const runScriptVariable = `eval "unset ` + scriptVariable + `; $` + scriptVariable + `"
case $? in 0) ;; *) exit ;; esac
`

// script returns the argument of bash -c for a command, and its environment. Setup travels in the environment, as does a
// command that holds a secret. Any other command stays in the argument, so that bash can exec it.
func (s *shell) script(text model.Template, values model.Params) (script string, environment []string, err error) {
	command, err := s.env.render(text, values)
	if err != nil {
		return "", nil, err
	}
	hidden, environment, err := s.framedSetup()
	if err != nil {
		return "", nil, err
	}
	s.env.masker.LearnFiles(hidden+command, environment) // mask the secrets that the script reads from files too
	if s.env.masker.Mask(command) != command {
		hidden += command
		command = ""
	}
	if hidden == "" {
		return command, environment, nil
	}
	return runScriptVariable + command, append(environment, scriptVariable+"="+hidden), nil
}

// framedSetup returns a script that runs setup inside setupFrame and then restores the variables that setup must not change
// (the sweep's env, and the visible devices). It also returns the script's environment.
func (s *shell) framedSetup() (script string, environment []string, err error) {
	environment = os.Environ()
	if len(s.setup) == 0 {
		return "", environment, nil
	}
	setup, err := s.env.render(s.setup, nil)
	if err != nil {
		return "", nil, err
	}
	var frame strings.Builder
	fmt.Fprintf(&frame, setupFrame, setup, reportFD, reportFD+1)
	for _, name := range s.env.pinned {
		if value, set := os.LookupEnv(name); set {
			environment = append(environment, "__SWEEPTUI_"+name+"="+value)
			fmt.Fprintf(&frame, "export %[1]s=\"$__SWEEPTUI_%[1]s\"; unset __SWEEPTUI_%[1]s\n", name)
		} else {
			fmt.Fprintf(&frame, "unset %s\n", name)
		}
	}
	return frame.String(), environment, nil
}

// listenToSetup reads the variables that setupFrame sends, so that their secrets are masked before the command can print one,
// and marks setup as done. It passes the command its ends of two pipes as ExtraFiles.
func (s *shell) listenToSetup(c *command) error {
	report, reportWriter, err := os.Pipe()
	if err != nil {
		return err
	}
	replyReader, reply, err := os.Pipe()
	if err != nil {
		closeAll(report, reportWriter)
		return err
	}
	c.cmd.ExtraFiles = append(make([]*os.File, reportFD-3), reportWriter, replyReader) // ExtraFiles begins at descriptor 3
	go func() {
		defer closeAll(report, reply) // closing the pipe is the reply that the shell waits for
		variables, err := readVariables(report)
		if err != nil {
			return // setup has failed
		}
		s.env.masker.Learn(variables)
		// Setup may have written a file that the command reads, or set the variable that names it.
		script, _ := model.Getenv(c.cmd.Env, scriptVariable)
		s.env.masker.LearnFiles(script+strings.Join(c.cmd.Args, " "), variables)
		c.setupDone.Store(true)
	}()
	return nil
}

// readVariables reads NAME=VALUE entries, each ended by a null byte, up to an empty one.
func readVariables(report io.Reader) ([]string, error) {
	var variables []string
	entries := bufio.NewReader(report)
	for {
		entry, err := entries.ReadString(0)
		if err != nil {
			return nil, err
		}
		entry = strings.TrimSuffix(entry, "\x00")
		if entry == "" {
			return variables, nil
		}
		variables = append(variables, entry)
	}
}

// A traceListener scans setup's set -x output for secrets, since that prints them before setupFrame has sent the variables.
type traceListener struct {
	masker  redact.Masker
	command *command
}

func (l traceListener) Write(output []byte) (int, error) {
	if l.command.setupDone.Load() {
		return len(output), nil
	}
	var variables []string
	for line := range strings.Lines(string(output)) {
		if !strings.HasPrefix(line, "+") {
			continue
		}
		for _, secret := range redact.SecretsIn(line) {
			variables = append(variables, redact.SecretPrefix+"="+secret.Value)
		}
	}
	l.masker.Learn(variables)
	return len(output), nil
}
