package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
	"unicode/utf16"

	"sluice/shared/query/value"
)

// An object keeps its fields in order: a name, its value, a name...
type object []any

func marshal(v any) string { return string(appendJSON(nil, v)) }

// appendJSON is several times quicker than a MarshalJSON method, whose text
// encoding/json checks again at each level.
func appendJSON(dst []byte, v any) []byte {
	switch v := v.(type) {
	case string:
		return value.AppendQuoted(dst, v)
	case int, int64, bool:
		return fmt.Append(dst, v)
	case object:
		return append(appendItems(append(dst, '{'), v, ",:"), '}')
	case []object:
		return append(appendItems(append(dst, '['), v, ",,"), ']')
	case []any:
		return append(appendItems(append(dst, '['), v, ",,"), ']')
	}
	text, err := json.Marshal(v)
	if err != nil {
		panic(err) // the generators make nothing that it refuses
	}
	return append(dst, text...)
}

func appendItems[T any](dst []byte, items []T, separators string) []byte {
	for i, item := range items {
		if i > 0 {
			dst = append(dst, separators[i%2])
		}
		dst = appendJSON(dst, item)
	}
	return dst
}

// escapeUnicode writes JSON in ASCII, as Python and .NET do by default.
func escapeUnicode(text string) string {
	var ascii strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		if unit < 0x80 {
			ascii.WriteByte(byte(unit))
		} else {
			fmt.Fprintf(&ascii, `\u%04x`, unit)
		}
	}
	return ascii.String()
}

// A generator invents events. The same seed gives the same ones.
type generator struct {
	*rand.Rand
	now time.Time
}

var firstTime = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func newGenerator(seed uint64) *generator {
	return &generator{rand.New(rand.NewPCG(seed, 0)), firstTime}
}

func (g *generator) pick(words string) string {
	all := strings.Fields(words)
	return all[g.IntN(len(all))]
}

func (g *generator) phrase(words string, least, most int) string {
	all, picked := strings.Fields(words), make([]string, least+g.IntN(most-least+1))
	for i := range picked {
		picked[i] = all[g.IntN(len(all))]
	}
	return strings.Join(picked, " ")
}

func (g *generator) guid() string {
	return fmt.Sprintf("%08x-%04x-4%03x-8%03x-%012x", g.Uint32(), g.IntN(1<<16), g.IntN(1<<12), g.IntN(1<<12), g.Int64N(1<<48))
}

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

func (g *generator) maybe(percent int, v any) any {
	if g.chance(percent) {
		return v
	}
	return nil
}

// Every name here is made up.
const (
	givenNames  = "Arlo Bea Cosimo Dana Emre Fay Gil Hana Ivo Juno Kit Lalita"
	familyNames = "Abbotsley Brindlemoor Cray Dovecote Eastlake Farrowgate Glen Holloway"
	english     = "we saw an old harbour at dawn and walked along quiet streets before breakfast with friends"
)

// call is about 130 bytes: one of 200 agents, a thousand calls a second, in time order.
func (g *generator) call() object {
	g.now = g.now.Add(time.Duration(g.ExpFloat64() * float64(time.Millisecond)))
	return object{
		"CallId", g.guid(), "Agent", fmt.Sprintf("agent-%03d", g.IntN(200)), "DurationInSeconds", 5 + g.IntN(1796),
		"CreatedAt", g.now.Format("2006-01-02T15:04:05.000Z"),
	}
}

// customer is about 670 bytes, with two orders.
func (g *generator) customer() object {
	id, given, family := g.guid(), g.pick(givenNames), g.pick(familyNames)
	order := func() object {
		return object{"OrderId", g.guid(), "CustomerId", id, "ProductName", g.pick("Plain Folding Enamel Woollen") + " " + g.pick("Mug Chair Scarf Lantern")}
	}
	return object{
		"Id", id, "FirstName", given, "LastName", family, "Address", fmt.Sprintf("%d %s Road, Upper %s", 1+g.IntN(999), family, g.pick(familyNames)),
		"Email", strings.ToLower(fmt.Sprintf("%s.%s%d@example.com", given, family, g.IntN(999))),
		"AboutMe", g.phrase(english, 32, 40), "YearsOld", 18 + g.IntN(70), "Orders", []object{order(), order()},
	}
}

func (g *generator) language() (code, words string) {
	switch n := g.IntN(100); {
	case n < 35:
		return "en", english
	case n < 60:
		return "ja", "港 朝ごはん 静かな 散歩 友だち 夜明け 通り"
	case n < 85:
		return "es", "puerto amanecer calles después desayuno compañía según"
	default:
		return "ru", "гавань рассвет улица завтрак друзья тихо"
	}
}

// tweet is about 2,500 bytes, in the shape of version 1.1 of Twitter's API.
func (g *generator) tweet() object {
	g.now = g.now.Add(time.Millisecond)
	id := 1_900_000_000_000_000_000 + g.Int64N(1<<56)
	lang, words := g.language()
	some := func(most int, item func() object) []object {
		items := make([]object, g.IntN(most+1))
		for i := range items {
			start := g.IntN(140)
			items[i] = append(item(), "indices", []int{start, start + 12})
		}
		return items
	}
	tweet := object{
		"created_at", g.now.Format(time.RubyDate), "id", id, "id_str", fmt.Sprint(id),
		"text", g.phrase(words, 10, 24) + " " + g.pick(`"so" a\b 🌅 … &lt;`) + "\n" + g.pick("🎈 ✓ #now"),
		"source", `<a href="https://example.com/client" rel="nofollow">Example Client</a>`, "truncated", false,
	}
	for _, name := range strings.Fields("status_id status_id_str user_id user_id_str screen_name") {
		tweet = append(tweet, "in_reply_to_"+name, nil)
	}
	return append(tweet,
		"user", g.user(words), "geo", nil,
		"coordinates", g.maybe(10, object{"type", "Point", "coordinates", []float64{g.Float64() * 180, g.Float64() * 90}}),
		"place", nil, "contributors", nil, "is_quote_status", false,
		"quote_count", g.IntN(6), "reply_count", g.IntN(20), "retweet_count", g.IntN(300), "favorite_count", g.IntN(900),
		"entities", object{
			"hashtags", some(3, func() object { return object{"text", g.pick(words)} }),
			"user_mentions", some(2, g.account),
			"urls", some(2, func() object {
				link := fmt.Sprintf("example.org/%010x", g.Int64N(1<<40))
				return object{"url", "https://" + link, "expanded_url", "https://" + link + "/stories/" + g.pick(english), "display_url", link}
			}),
			"symbols", []object{},
		},
		"favorited", false, "retweeted", false, "filter_level", "low", "lang", lang)
}

func (g *generator) account() object {
	id, given := g.Int64N(1e10), g.pick(givenNames)
	return object{"id", id, "id_str", fmt.Sprint(id), "name", given + " " + g.pick(familyNames), "screen_name", fmt.Sprint(strings.ToLower(given), "_", g.IntN(1e6))}
}

func (g *generator) user(words string) object {
	user := append(g.account(),
		"location", g.maybe(85, g.pick(familyNames)), "url", g.maybe(50, "https://example.com/"+g.pick(givenNames)),
		"description", g.phrase(words, 4, 20), "protected", false, "verified", g.chance(2), "followers_count", int(38/(1-g.Float64())))
	for _, name := range strings.Fields("friends listed favourites statuses") {
		user = append(user, name+"_count", g.IntN(50_000)>>g.IntN(10))
	}
	user = append(user, "created_at", g.now.AddDate(0, 0, -g.IntN(4000)).Format(time.RubyDate), "utc_offset", nil, "time_zone", nil,
		"geo_enabled", g.chance(30), "lang", nil, "contributors_enabled", false, "is_translator", false, "profile_background_tile", false)
	for _, name := range strings.Fields("background link text") {
		user = append(user, "profile_"+name+"_color", fmt.Sprintf("%06X", g.IntN(1<<24)))
	}
	for _, name := range strings.Fields("background_image_url background_image_url_https image_url image_url_https banner_url") {
		user = append(user, "profile_"+name, fmt.Sprintf("https://images.example.com/profiles/%d/%016x.jpg", user[1], g.Uint64()))
	}
	return append(user, "default_profile", g.chance(50), "default_profile_image", false, "following", nil, "notifications", nil)
}
