package testenv

import (
	"encoding/json"
	"net/http"
	"os/exec"
	"strings"
	"testing"
)

func TestLlamaServesTheGeneratedModel(t *testing.T) {
	t.Parallel()
	resp, err := http.Post(Llama(t)+"/v1/completions", "application/json", strings.NewReader(`{"prompt": [400, 401], "max_tokens": 5}`))
	must(t, err)
	defer resp.Body.Close()
	var reply struct {
		Usage struct {
			Tokens int `json:"completion_tokens"`
		}
	}
	must(t, json.NewDecoder(resp.Body).Decode(&reply))
	if reply.Usage.Tokens != 5 {
		t.Errorf("got %d tokens, want 5", reply.Usage.Tokens)
	}
}

func TestProcessReportsOutputAndCode(t *testing.T) {
	t.Parallel()
	got := Start(t, exec.Command("sh", "-c", "echo data; echo message >&2; exit 3")).Wait()
	if want := (Result{"data\n", "message\n", 3}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
