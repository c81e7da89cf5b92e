package main

import (
	"image"
	"image/color"
	"image/draw"
	"os"
	"path/filepath"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
	"golang.org/x/image/font"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"
)

// Sizes in pixels. baseline is measured from a cell's top, and padding surrounds the picture.
const cellWidth, cellHeight, baseline, padding = 12, 23, 18, 12

func rgb(hex uint32) color.Color { return color.RGBA{byte(hex >> 16), byte(hex >> 8), byte(hex), 0xff} }

var (
	background, foreground, faint = rgb(0x16181d), rgb(0xd7dae0), rgb(0x7f8794)
	// theme has the eight named colours; their bright forms look the same.
	theme = [8]color.Color{rgb(0x282c34), rgb(0xef6b73), rgb(0x8fce7a), rgb(0xe8c06f), rgb(0x61afef), rgb(0xc98ae8), rgb(0x56c2d0), rgb(0xd7dae0)}
)

// A painter draws a terminal's cells in DejaVu Sans Mono.
type painter struct{ regular, bold font.Face }

func newPainter(fonts string) (painter, error) {
	regular, err := loadFace(filepath.Join(fonts, "DejaVuSansMono.ttf"))
	if err != nil {
		return painter{}, err
	}
	bold, err := loadFace(filepath.Join(fonts, "DejaVuSansMono-Bold.ttf"))
	return painter{regular, bold}, err
}

func loadFace(path string) (font.Face, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	parsed, err := opentype.Parse(data)
	if err != nil {
		return nil, err
	}
	return opentype.NewFace(parsed, &opentype.FaceOptions{Size: 20, DPI: 72})
}

// themed maps a named ANSI colour to the theme's, and nil to otherwise.
func themed(c, otherwise color.Color) color.Color {
	if named, ok := c.(ansi.BasicColor); ok {
		return theme[int(named)%len(theme)]
	}
	if c == nil {
		return otherwise
	}
	return c
}

func colours(style uv.Style) (fg, bg color.Color) {
	fg = foreground
	if style.Attrs&uv.AttrFaint != 0 {
		fg = faint
	}
	fg = themed(style.Fg, fg)
	bg = themed(style.Bg, background)
	if style.Attrs&uv.AttrReverse != 0 {
		return bg, fg
	}
	return fg, bg
}

// A braille dot's side, and the distance from one dot to the next, in pixels.
const dotSize, dotPitch = 3, 6

// brailleDots has the column and row of each bit of a braille character, which the font lacks.
var brailleDots = [8]image.Point{{0, 0}, {0, 1}, {0, 2}, {1, 0}, {1, 1}, {1, 2}, {0, 3}, {1, 3}}

func (p painter) paint(screen *vt.Emulator) image.Image {
	picture := image.NewRGBA(image.Rect(0, 0, screen.Width()*cellWidth+2*padding, screen.Height()*cellHeight+2*padding))
	fill := func(x, y, w, h int, c color.Color) {
		draw.Draw(picture, image.Rect(x, y, x+w, y+h), image.NewUniform(c), image.Point{}, draw.Src)
	}
	fill(0, 0, picture.Rect.Dx(), picture.Rect.Dy(), background)
	for i := range screen.Width() * screen.Height() {
		column, row := i%screen.Width(), i/screen.Width()
		cell := screen.CellAt(column, row)
		x, y := padding+column*cellWidth, padding+row*cellHeight
		fg, bg := colours(cell.Style)
		fill(x, y, cellWidth, cellHeight, bg)
		if glyph := []rune(cell.Content + " ")[0]; glyph >= '\u2800' && glyph <= '\u28ff' { // Unicode's braille block
			for bit, dot := range brailleDots {
				if glyph>>bit&1 == 1 {
					fill(x+2+dotPitch*dot.X, y+1+dotPitch*dot.Y, dotSize, dotSize, fg) // 2 and 1 centre the dots in the cell
				}
			}
			continue
		}
		pen := font.Drawer{Dst: picture, Src: image.NewUniform(fg), Face: p.regular, Dot: fixed.P(x, y+baseline)}
		if cell.Style.Attrs&uv.AttrBold != 0 {
			pen.Face = p.bold
		}
		pen.DrawString(cell.Content)
	}
	return picture
}
