package proc

import (
	"bytes"
	"os"
)

const markVariable = "SWEEPTUI_MARK"

// Mark tags this process with a name, in an environment variable that its descendants inherit. Marked can then find them even
// after their parents have been killed.
func Mark(uniqueName string) error { return os.Setenv(markVariable, uniqueName) }

func hasMark(pid int, uniqueName string) bool {
	return bytes.Contains(Args(pid), []byte("\x00"+markVariable+"="+uniqueName+"\x00"))
}
