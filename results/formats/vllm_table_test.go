package formats

import (
	"errors"
	"strings"
	"testing"
)

func TestATableBetweenEmptyColumnsIsReadUnlessItIsMarkdown(t *testing.T) {
	const spreadsheet = ",tp,mean_ttft_ms,mean_tpot_ms,\n,4,120,10,\n"
	c := files{"sheet.csv": spreadsheet}.readConfigs(t)[0]
	expectFigures(t, c.Pooled, map[string]float64{"ttft.mean": 120, "tpot.mean": 10})

	for _, markdown := range []string{
		"| tp | mean_ttft_ms | mean_tpot_ms |\n|---|--:|:-:|\n| 4 | 120 | 10 |\n",
		"tp | mean_ttft_ms | mean_tpot_ms\n- | - | -\n4 | 120 | 10\n",
	} {
		_, err := ReadFile(files{"notes.txt": markdown}.writeToTempDir(t))
		expect(t, markdown, errors.Is(err, ErrNotResult), true)
	}
}

func TestOurOwnExportWithAColumnRemovedIsNotTakenForAClientsTable(t *testing.T) {
	const edited = "name,row,ttft.mean,output_tps,total_tps\ntp4,config,120,100,900\ntp4,trial,110,101,909\n"
	_, err := ReadFile(files{"edited.csv": edited}.writeToTempDir(t) + "/edited.csv")
	if err == nil || !strings.Contains(err.Error(), "load_group column") {
		t.Errorf("got %v", err)
	}
}
