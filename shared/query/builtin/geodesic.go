package builtin

import (
	"math"

	"github.com/peterstace/simplefeatures/geom"
)

// The WGS 84 ellipsoid.
const (
	equatorRadius = 6378137.0
	flattening    = 1 / 298.257223563
	poleRadius    = equatorRadius * (1 - flattening)
	radian        = math.Pi / 180
)

// geodesic returns the metres between two points of longitude and latitude.
func geodesic(p, q geom.XY) float64 {
	if metres, ok := vincenty(p, q); ok {
		return metres
	}
	// The points are almost opposite. Any way between them crosses the
	// meridians a quarter turn from p, or goes over a pole, which is on them.
	least := math.Inf(1)
	for _, quarter := range [...]float64{-90, 90} {
		least = min(least, minimum(func(t float64) float64 {
			via := geom.XY{X: p.X + quarter, Y: 180*t - 90}
			there, _ := vincenty(p, via)
			on, _ := vincenty(via, q)
			return there + on
		}))
	}
	return least
}

// vincenty solves the inverse problem by Vincenty's iteration of 1975, which
// is good to half a millimetre where it converges.
func vincenty(p, q geom.XY) (metres float64, converged bool) {
	sinP, cosP := math.Sincos(math.Atan((1 - flattening) * math.Tan(p.Y*radian)))
	sinQ, cosQ := math.Sincos(math.Atan((1 - flattening) * math.Tan(q.Y*radian)))
	longitude := math.Remainder(q.X-p.X, 360) * radian
	lambda := longitude
	for range 200 {
		sinLambda, cosLambda := math.Sincos(lambda)
		sinArc := math.Hypot(cosQ*sinLambda, cosP*sinQ-sinP*cosQ*cosLambda)
		cosArc := sinP*sinQ + cosP*cosQ*cosLambda
		if sinArc == 0 {
			return 0, cosArc > 0
		}
		arc := math.Atan2(sinArc, cosArc)
		sinAzimuth := cosP * cosQ * sinLambda / sinArc
		cos2Azimuth := 1 - sinAzimuth*sinAzimuth
		cosMid := 0.0 // on the equator
		if cos2Azimuth != 0 {
			cosMid = cosArc - 2*sinP*sinQ/cos2Azimuth
		}
		c := flattening / 16 * cos2Azimuth * (4 + flattening*(4-3*cos2Azimuth))
		last := lambda
		lambda = longitude + (1-c)*flattening*sinAzimuth*(arc+c*sinArc*(cosMid+c*cosArc*(2*cosMid*cosMid-1)))
		if math.Abs(lambda-last) < 1e-13 {
			u := cos2Azimuth * (equatorRadius*equatorRadius/(poleRadius*poleRadius) - 1)
			a := 1 + u/16384*(4096+u*(u*(320-175*u)-768))
			b := u / 1024 * (256 + u*(u*(74-47*u)-128))
			shortfall := b * sinArc * (cosMid + b/4*(cosArc*(2*cosMid*cosMid-1)-b/6*cosMid*(4*sinArc*sinArc-3)*(4*cosMid*cosMid-3)))
			return poleRadius * a * (arc - shortfall), true
		}
	}
	return 0, false
}

// minimum returns the least value between 0 and 1 of a function that has one
// valley there, or none.
func minimum(f func(float64) float64) float64 {
	low, high := 0.0, 1.0
	for high-low > 1e-9 {
		if third := (high - low) / 3; f(low+third) < f(high-third) {
			high -= third
		} else {
			low += third
		}
	}
	return min(f(low), f(0), f(1))
}
