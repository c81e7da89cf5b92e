package proc

import (
	"bytes"
	"os"
)

const markVariable = "SWEEPTUI_MARK"

// Mark tags this process with a token, in an environment variable that its descendants inherit. Marked can then find them even
// after their parents have been killed.
func Mark(token string) error { return os.Setenv(markVariable, token) }

func hasMark(pid int, token string) bool {
	return bytes.Contains(Args(pid), []byte("\x00"+markVariable+"="+token+"\x00"))
}
