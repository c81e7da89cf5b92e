package readings

import (
	"strconv"

	"sweeptui/model"
	"sweeptui/model/lazy"
)

var offloadLine = lazy.Regexp(`offloaded (\d{1,4})/(\d{1,4}) layers to GPU`)

// OffloadIn finds in a server's log that llama.cpp or Ollama has left layers on the CPU, which they do unasked
// when memory is short. A model with no layer on a GPU counts only if the job has one.
func OffloadIn(log []byte, hasGPUs bool) model.Offload {
	for _, match := range offloadLine().FindAllSubmatch(log, -1) {
		onGPU, _ := strconv.Atoi(string(match[1])) // digits
		layers, _ := strconv.Atoi(string(match[2]))
		if onGPU < layers && (onGPU > 0 || hasGPUs) {
			return model.Offload{CPULayers: layers - onGPU, Layers: layers}
		}
	}
	return model.Offload{}
}
