package console

import (
	"html/template"
	"math"
	"slices"

	"github.com/go-analyze/charts"

	"sluice/shared/workbench/table"
)

// The colours suit a light and a dark page alike.
func palette() charts.ColorPalette {
	text, line := charts.Color{R: 128, G: 138, B: 153, A: 255}, charts.Color{R: 128, G: 138, B: 153, A: 50}
	return charts.GetDefaultTheme().
		WithBackgroundColor(charts.ColorTransparent).
		WithSeriesColors([]charts.Color{{R: 14, G: 148, B: 190, A: 255}}).
		WithTextColor(text).WithXAxisColor(line).WithYAxisColor(line).WithAxisSplitLineColor(line)
}

var (
	labelFont    = charts.FontStyle{FontSize: 9}
	chartPadding = charts.NewBox(4, 10, 28, 4)
)

func valueAxis(values []float64) charts.ValueAxisOption {
	axis := charts.ValueAxisOption{
		LabelFontStyle:      labelFont,
		PreferNiceIntervals: new(true),
		ValueFormatter:      formatNumber,
	}
	if !slices.ContainsFunc(values, func(v float64) bool { return v < 0 }) {
		// Four steps of 1, 2 or 5 times a power of ten.
		top := 0.004
		for _, v := range values {
			if v > top && !math.IsInf(v, 0) {
				top = v
			}
		}
		power := math.Pow(10, math.Floor(math.Log10(top/4)))
		steps := []float64{1, 2, 2.5, 5, 10, 20}
		step := power * steps[slices.IndexFunc(steps, func(s float64) bool { return 4*s*power >= top })]
		axis.Min, axis.Max = new(0.0), new(4*step)
		axis.LabelCount = 5
		axis.PreferNiceIntervals = nil
	}
	return axis
}

func lineChart(labels []string, values []float64) (template.HTML, error) {
	axis := valueAxis(values)
	for i, v := range values {
		if math.IsNaN(v) || math.IsInf(v, 0) {
			values[i] = charts.GetNullValue()
		}
	}
	option := charts.NewLineChartOptionWithData([][]float64{values})
	option.Theme = palette()
	option.Padding = chartPadding
	option.YAxis = []charts.YAxisOption{axis}
	option.XAxis = charts.XAxisOption{Labels: labels, LabelCount: 5, LabelFontStyle: labelFont, BoundaryGap: new(false)}
	option.FillArea = new(true)
	option.FillOpacity = 40
	option.Symbol = charts.Symbol{Shape: charts.SymbolDot, Size: 2}
	return render(func(p *charts.Painter) error { return p.LineChart(option) })
}

func barChart(labels []string, values []float64) (template.HTML, error) {
	for i, label := range labels {
		labels[i] = table.Cell(label, 18)
		values[i] = min(max(values[i], -1e300), 1e300)
	}
	// The first bar is drawn lowest.
	slices.Reverse(labels)
	slices.Reverse(values)
	option := charts.NewBarChartOptionWithData([][]float64{values})
	option.Theme = palette()
	option.Padding = chartPadding
	option.Horizontal = true
	option.ValueAxis = []charts.ValueAxisOption{valueAxis(values)}
	option.CategoryAxis = charts.CategoryAxisOption{Labels: labels, LabelFontStyle: labelFont}
	option.SeriesList[0].Label = charts.SeriesLabel{Show: new(true), FontStyle: labelFont, ValueFormatter: formatNumber}
	return render(func(p *charts.Painter) error { return p.BarChart(option) })
}

func render(draw func(*charts.Painter) error) (template.HTML, error) {
	options := charts.PainterOptions{OutputFormat: charts.ChartOutputSVG, Width: 560, Height: 230, Theme: palette()}
	painter := charts.NewPainter(options)
	if err := draw(painter); err != nil {
		return "", err
	}
	svg, err := painter.Bytes()
	return template.HTML(svg), err // the library escapes the labels, and a test holds it to that
}
