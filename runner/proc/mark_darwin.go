package proc

import (
	"bytes"
	"os"
)

const markVariable = "SWEEPTUI_MARK"

// Mark lets Marked find all that this process starts from now on, even after every ancestor has been killed.
func Mark(token string) error { return os.Setenv(markVariable, token) }

func hasMark(pid int, token string) bool {
	return bytes.Contains(Args(pid), []byte("\x00"+markVariable+"="+token+"\x00"))
}
