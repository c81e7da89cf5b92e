package tune

import (
	"encoding/csv"
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"sweeptui/model"
	"sweeptui/runner/testenv"
)

// A table has the true figures of every row of a matrix, so that tuning can be simulated on it.
type table struct {
	name      string
	simulated bool
	problem   Problem  // what the tuner is told: the rows and the loads
	truth     []Result // by row
	// The median number of rows that Optuna's TPE runs to find the best, with its default settings and with tuned ones.
	// TPE (the tree-structured Parzen estimator) is the rival that tuning is compared with.
	tpe, tunedTPE float64
}

// A tableInfo is an entry of tables.json, which describes one CSV file.
type tableInfo struct {
	Flags        []string           // the first columns, which hold a row's settings, such as the server's command-line flags
	Objective    string             // the column to optimize
	LowerWins    bool               `json:"lower_wins"`
	Limits       map[string]float64 // upper bounds, by column
	Simulated    bool
	MedianStarts map[string]*float64 `json:"median_starts"` // rows that each other tuner needs to find the best; null is over 200
}

func readTables(t *testing.T) (tables []table) {
	var infos map[string]tableInfo
	text, err := os.ReadFile(testenv.Shared(t, "data", "tuning", "tables.json"))
	if err == nil {
		err = json.Unmarshal(text, &infos)
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range slices.Sorted(maps.Keys(infos)) {
		tables = append(tables, readTable(t, name, infos[name]))
	}
	return tables
}

func readTable(t *testing.T, name string, info tableInfo) table {
	text, err := os.ReadFile(testenv.Shared(t, "data", "tuning", name+".csv"))
	if err != nil {
		t.Fatal(err)
	}
	records, err := csv.NewReader(strings.NewReader(string(text))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	header := records[0]
	loadColumn := slices.Index(header, "load")
	var loads []string
	for _, record := range records[1:] {
		if !slices.Contains(loads, record[loadColumn]) {
			loads = append(loads, record[loadColumn])
		}
	}
	tb := table{name: name, simulated: info.Simulated, tpe: info.baseline("tpe"), tunedTPE: info.baseline("tpe_tuned")}
	var rows []model.Params
	rowOf := map[string]int{}
	for _, record := range records[1:] {
		key := strings.Join(record[:len(info.Flags)], "|")
		if _, seen := rowOf[key]; !seen {
			rowOf[key] = len(rows)
			tb.truth = append(tb.truth, Result{Row: len(rows), Loads: make([]LoadResult, len(loads))})
			rows = append(rows, info.settings(record))
		}
		tb.truth[rowOf[key]].Loads[slices.Index(loads, record[loadColumn])] = info.point(header, record)
	}
	tb.problem = Problem{Space: NewSpace(rows), Loads: slices.Repeat([]Load{{LimitCount: len(info.Limits)}}, len(loads))}
	return tb
}

// baseline returns the median number of rows that another tuner needs.
func (info tableInfo) baseline(method string) float64 {
	if starts := info.MedianStarts[method]; starts != nil {
		return *starts
	}
	return 200
}

func (info tableInfo) settings(record []string) (settings model.Params) {
	for i, flag := range info.Flags {
		value := model.ValueOf(record[i])
		if number, err := strconv.ParseFloat(record[i], 64); err == nil {
			value = model.ValueOf(number)
		}
		settings = append(settings, model.Param{Name: flag, Value: value})
	}
	return settings
}

// point reads the figures of one CSV line, which is one matrix row at one load. In a LoadResult, higher is better: Objective is the
// figure to optimize, and Speed the inverse of the latency in the next column. Limits has each figure divided by its limit.
func (info tableInfo) point(header, record []string) LoadResult {
	number := func(column int) float64 {
		value, _ := strconv.ParseFloat(record[column], 64) // a failed row has none
		return value
	}
	objective := slices.Index(header, info.Objective)
	if number(objective) == 0 || number(slices.Index(header, "failed")) == 1 {
		return LoadResult{}
	}
	if info.LowerWins {
		return LoadResult{Objective: 1 / number(objective)}
	}
	point := LoadResult{Objective: number(objective), Speed: 1 / number(objective+1)}
	for _, metric := range slices.Sorted(maps.Keys(info.Limits)) {
		point.LimitRatios = append(point.LimitRatios, number(slices.Index(header, metric))/info.Limits[metric])
	}
	return point
}

// forFrontier makes the goal the Pareto front. It drops the limits, so that the whole front counts.
func (tb table) forFrontier() table {
	tb.problem.Frontier = true
	tb.problem.Loads = make([]Load, len(tb.problem.Loads))
	tb.truth = slices.Clone(tb.truth)
	for i := range tb.truth {
		points := slices.Clone(tb.truth[i].Loads)
		for load := range points {
			points[load].LimitRatios = nil
		}
		tb.truth[i].Loads = points
	}
	return tb
}
