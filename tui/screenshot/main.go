// Command screenshot runs the demo in a terminal emulator, and paints the README's pictures of it.
// Run it from the top of the checkout; it needs the DejaVu fonts.
//
//	go run ./tui/screenshot
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"image/png"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"time"

	"github.com/charmbracelet/x/vt"

	"sweeptui/tui/termtest"
)

// The terminal's width and its two heights, in cells.
const width, tall, short = 132, 38, 20

// Each shot sends its keys, waits until the terminal matches the pattern in screen, and saves a picture. A shot without a file only waits.
// tp4_mns8 is a job of the demo, which the j keys move down to. The digits choose tabs.
var shots = []struct {
	keys, screen, file string
	height             int
}{
	{"", `tp4_mns8 +trial 3 [6-9]\d%`, "", tall},
	{"jjjjjjjj", `╭ tp4_mns8 [\s\S]*Running: 8 reqs`, "jobs.png", tall},
	{"", `✓ succeeded`, "", tall},
	{"2", `e2e of \d+ requests`, "ranking.png", tall},
	{"6", `All settings[\s\S]*side by side`, "explain.png", short},
}

func main() {
	out := flag.String("out", "docs", "the `folder` to write to")
	fonts := flag.String("fonts", "/usr/share/fonts/truetype/dejavu", "the `folder` that has DejaVuSansMono.ttf")
	flag.Parse()
	if err := shoot(*out, *fonts); err != nil {
		log.Fatal(err)
	}
}

func shoot(out, fonts string) (err error) {
	painter, err := newPainter(fonts)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "sweeptui-screenshot")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	binary := filepath.Join(dir, "sweeptui")
	run := filepath.Join(dir, "demo")
	if output, err := exec.Command("go", "build", "-o", binary, ".").CombinedOutput(); err != nil {
		return fmt.Errorf("building sweeptui: %w\n%s", err, output)
	}
	demo := exec.Command(binary, "demo", "--dir", run)
	demo.Env = append(os.Environ(), "NO_COLOR=")
	screen, err := termtest.Start(demo, termtest.Options{Width: width, Height: tall})
	if err != nil {
		return err
	}
	defer func() {
		screen.Close()
		err = errors.Join(err, exec.Command(binary, "cancel", run).Run())
	}()
	height := tall
	for _, shot := range shots {
		if shot.height != height {
			height = shot.height
			if err := screen.Resize(width, height); err != nil {
				return err
			}
		}
		if err := errors.Join(screen.Type(shot.keys), screen.Await(regexp.MustCompile(shot.screen).MatchString)); err != nil {
			return fmt.Errorf("waiting for %s: %w\n%s", shot.screen, err, screen.Text())
		}
		if shot.file == "" {
			continue
		}
		time.Sleep(200 * time.Millisecond) // the match may have come before the end of its frame
		var picture bytes.Buffer
		screen.Read(func(e *vt.Emulator) { err = png.Encode(&picture, painter.paint(e)) })
		if err := errors.Join(err, os.WriteFile(filepath.Join(out, shot.file), picture.Bytes(), 0o666)); err != nil {
			return err
		}
	}
	return nil
}
