package readings

import (
	"strconv"

	"sweeptui/model"
	"sweeptui/model/lazy"
)

var offloadLine = lazy.Regexp(`offloaded (\d{1,4})/(\d{1,4}) layers to GPU`)

// OffloadIn searches a server's log for layers that llama.cpp or Ollama has left on the CPU, as they silently do
// when GPU memory is short. A model that is wholly on the CPU is reported only if the job has GPUs.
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
