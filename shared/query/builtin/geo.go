package builtin

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/peterstace/simplefeatures/geom"

	"sluice/shared/query/value"
)

var geoFunctions = []*Function{
	{
		Name: "CreateLineString", Group: Geospatial, Params: "point, point, ...", Args: kinds{Any, Any}, Variadic: true, Result: value.Record,
		Doc: "Builds a GeoJSON line.",
		call: func(a args) (value.Value, error) {
			positions, err := positionsOf(a)
			return geoJSON("LineString", positions...), err
		},
	},
	{
		Name: "CreatePoint", Group: Geospatial, Params: "latitude, longitude", Args: kinds{value.Float, value.Float}, Result: value.Record,
		Doc: "Builds a GeoJSON point, which holds the longitude first.",
		call: func(a args) (value.Value, error) {
			return geoJSON("Point", value.Double(a[1].Float()), value.Double(a[0].Float())), nil
		},
	},
	{
		Name: "CreatePolygon", Group: Geospatial, Params: "point, point, point, ...", Args: kinds{Any, Any, Any}, Variadic: true, Result: value.Record,
		Doc: "Builds a GeoJSON polygon of one ring, and closes the ring if it is open.",
		call: func(a args) (value.Value, error) {
			ring, err := positionsOf(a)
			if err != nil {
				return value.Value{}, err
			}
			if closed, _ := value.Equal(ring[0], ring[len(ring)-1]); !closed {
				ring = append(ring, ring[0])
			}
			return geoJSON("Polygon", value.ArrayOf(ring)), nil
		},
	},
	ofTwoShapes("ST_DISTANCE", "Gives the metres between two points or lines on the WGS 84 ellipsoid, and 0 for a polygon.", value.Float, distance),
	relation("ST_INTERSECTS", "Gives 1 if two shapes share a point, or else 0.", func(a, b geom.Geometry) (bool, error) { return geom.Intersects(a, b), nil }),
	relation("ST_OVERLAPS", "Gives 1 if two shapes share a part and neither holds the other, or else 0.", geom.Overlaps),
	relation("ST_WITHIN", "Gives 1 if the first shape is inside the second or on its edge, or else 0.", func(a, b geom.Geometry) (bool, error) {
		if a.IsPoint() { // the same answer, without the work of an overlay
			return geom.Intersects(a, b), nil
		}
		return geom.CoveredBy(a, b)
	}),
}

func geoJSON(kind string, coordinates ...value.Value) value.Value {
	return value.RecordOf(args{value.Text("type"), value.Text(kind), value.Text("coordinates"), value.ArrayOf(coordinates)})
}

func positionsOf(points args) (args, error) {
	positions := make(args, len(points), len(points)+1)
	for i, point := range points {
		shape, err := shapeOf(point, parseShape)
		if err != nil {
			return nil, err
		}
		if !shape.IsPoint() {
			return nil, fmt.Errorf("%s is not a point", point.Brief())
		}
		xy, _ := shape.MustAsPoint().XY()
		positions[i] = value.ArrayOf(args{value.Double(xy.X), value.Double(xy.Y)})
	}
	return positions, nil
}

func ofTwoShapes(name, doc string, result value.Kind, f func(a, b geom.Geometry) (value.Value, error)) *Function {
	return &Function{
		Name: name, Group: Geospatial, Params: "shape, shape", Args: kinds{Any, Any}, Result: result, Doc: doc,
		prepare: func(args) (Call, error) {
			parse := Cached(parseShape) // fences come back again and again
			return func(a args) (value.Value, error) {
				first, err1 := shapeOf(a[0], parse)
				second, err2 := shapeOf(a[1], parse)
				if err := cmp.Or(err1, err2); err != nil {
					return value.Value{}, err
				}
				return f(first, second)
			}, nil
		},
	}
}

func relation(name, doc string, holds func(a, b geom.Geometry) (bool, error)) *Function {
	return ofTwoShapes(name, doc, value.Bigint, func(a, b geom.Geometry) (value.Value, error) {
		ok, err := holds(a, b)
		return value.Int(value.Bool(ok).Int()), err
	})
}

type parsedShape struct {
	shape geom.Geometry
	err   error
}

// shapeOf reads a GeoJSON record, or GeoJSON or WKT text.
func shapeOf(v value.Value, parse func(string) parsedShape) (geom.Geometry, error) {
	text := v.Text()
	if v.Kind() == value.Record {
		kind, coordinates := v.Field("type"), v.Field("coordinates")
		if x, y := coordinates.Index(0), coordinates.Index(1); kind.Text() == "Point" && x.IsNumber() && y.IsNumber() {
			point := geom.XY{X: x.Float(), Y: y.Float()}.AsPoint()
			return point.AsGeometry(), point.Validate()
		}
		text = v.String()
	}
	parsed := parse(text)
	if parsed.err != nil {
		return parsed.shape, fmt.Errorf("%s is not a shape in GeoJSON or WKT: %w", v.Brief(), parsed.err)
	}
	return parsed.shape, nil
}

func parseShape(text string) (p parsedShape) {
	if strings.HasPrefix(strings.TrimSpace(text), "{") {
		p.shape, p.err = geom.UnmarshalGeoJSON([]byte(text))
	} else if strings.Count(strings.ToUpper(text), "COLLECTION") > value.MaxDepth {
		p.err = errors.New("it holds too many collections")
	} else {
		p.shape, p.err = geom.UnmarshalWKT(text)
	}
	if p.err == nil && p.shape.IsEmpty() {
		p.err = errors.New("it is empty")
	}
	return p
}

func distance(a, b geom.Geometry) (value.Value, error) {
	if a.Dimension() == 2 || b.Dimension() == 2 || geom.Intersects(a, b) {
		return value.Double(0), nil
	}
	if a.IsPoint() && b.IsPoint() {
		p, _ := a.MustAsPoint().XY()
		q, _ := b.MustAsPoint().XY()
		return value.Double(geodesic(p, q)), cmp.Or(checkLatitude(p), checkLatitude(q))
	}
	// Between lines that do not cross, the shortest way starts at a vertex.
	least := math.Inf(1)
	for _, pair := range [...][2]geom.Geometry{{a, b}, {b, a}} {
		vertices := pair[0].DumpCoordinates()
		for i := range vertices.Length() {
			from := vertices.GetXY(i)
			if err := checkLatitude(from); err != nil {
				return value.Value{}, err
			}
			least = min(least, distanceTo(from, pair[1]))
		}
	}
	return value.Double(least), nil
}

func checkLatitude(p geom.XY) error {
	if math.Abs(p.Y) > 90 {
		return fmt.Errorf("the latitude %v is outside -90 to 90", p.Y)
	}
	return nil
}

func distanceTo(from geom.XY, shape geom.Geometry) float64 {
	least := math.Inf(1)
	for _, part := range shape.Dump() {
		line := part.DumpCoordinates()
		if line.Length() == 1 {
			least = min(least, geodesic(from, line.GetXY(0)))
		}
		for i := 1; i < line.Length(); i++ {
			start, along := line.GetXY(i-1), line.GetXY(i).Sub(line.GetXY(i-1))
			least = min(least, minimum(func(t float64) float64 { return geodesic(from, start.Add(along.Scale(t))) }))
		}
	}
	return least
}
