package display

import "testing"

func TestOtherPeoplesTextCannotSteerATerminal(t *testing.T) {
	for text, want := range map[string]string{
		"\x1b[31mred\x1b[0m\té": "red é", "a\x1b]0;title\x07b": "ab", "a\x1b]52;c;unended": "a", "a\u009b2Jb\u202e\x00": "a2Jb",
		"10%\r55%\r100%\r\n": "100%", "bad \xff": "bad \ufffd",
	} {
		if got := LogLine(text); got != want {
			t.Errorf("%q is shown as %q, want %q", text, got, want)
		}
	}
}

func TestDecodeFollowsAByteOrderMark(t *testing.T) {
	for _, data := range []string{"aé", "\ufeffaé", "\xff\xfea\x00\xe9\x00", "\xfe\xff\x00a\x00\xe9"} {
		if got, err := Decode([]byte(data)); string(got) != "aé" || err != nil {
			t.Errorf("%q is read as %q (%v)", data, got, err)
		}
	}
}

func TestSpan(t *testing.T) {
	for seconds, want := range map[float64]string{-3: "0s", 119: "119s", 420: "7m", 7500: "2h05m", 3 * 86400: "3d"} {
		if got := Span(seconds); got != want {
			t.Errorf("%g s is %s, want %s", seconds, got, want)
		}
	}
}
