package main

import (
	"fmt"
	"strings"
	"time"
)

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

func (g *generator) tweetID() int64 { return 1_900_000_000_000_000_000 + g.Int64N(1<<56) }

// tweet is about 2,500 bytes, in the shape of version 1.1 of Twitter's API.
func (g *generator) tweet() object {
	g.now = g.now.Add(time.Millisecond)
	id := g.tweetID()
	lang, words := g.language()
	tweet := object{
		"created_at", g.now.Format(time.RubyDate),
		"id", id,
		"id_str", fmt.Sprint(id),
		"text", g.phrase(words, 10, 24) + " " + g.pick(`"so" a\b 🌅 … &lt;`) + "\n" + g.pick("🎈 ✓ #now"),
		"source", `<a href="https://example.com/client" rel="nofollow">Example Client</a>`,
		"truncated", false,
	}
	for _, name := range strings.Fields("status_id status_id_str user_id user_id_str screen_name") {
		tweet = append(tweet, "in_reply_to_"+name, nil)
	}
	return append(tweet,
		"user", g.user(words),
		"geo", nil,
		"coordinates", g.maybe(10, g.point()),
		"place", nil,
		"contributors", nil,
		"is_quote_status", false,
		"quote_count", g.IntN(6),
		"reply_count", g.IntN(20),
		"retweet_count", g.IntN(300),
		"favorite_count", g.IntN(900),
		"entities", object{
			"hashtags", g.entities(3, func() object { return object{"text", g.pick(words)} }),
			"user_mentions", g.entities(2, g.account),
			"urls", g.entities(2, g.link),
			"symbols", []object{},
		},
		"favorited", false,
		"retweeted", false,
		"filter_level", "low",
		"lang", lang,
	)
}

// kilobyteTweet has the skewed languages of tweets, and the size that ASA's own figures are for.
func (g *generator) kilobyteTweet() object {
	g.now = g.now.Add(time.Millisecond)
	lang, words := g.language()
	tweet := object{
		"id", g.tweetID(),
		"lang", lang,
		"created_at", g.now.Format(time.RFC3339Nano),
		"favorite_count", g.IntN(900),
		"user", g.account(),
		"text", "",
	}
	room := 1000 - len(marshal(tweet))
	text := ""
	for len(text) < room {
		text += g.phrase(words, 3, 5) + " "
	}
	tweet.set("text", text)
	return tweet
}

func (g *generator) point() object {
	return object{"type", "Point", "coordinates", []float64{g.Float64() * 180, g.Float64() * 90}}
}

// entities returns up to most things that a tweet mentions, each with its place in the text.
func (g *generator) entities(most int, entity func() object) []object {
	all := make([]object, g.IntN(most+1))
	for i := range all {
		start := g.IntN(140)
		all[i] = append(entity(), "indices", []int{start, start + 12})
	}
	return all
}

func (g *generator) link() object {
	link := fmt.Sprintf("example.org/%010x", g.Int64N(1<<40))
	return object{
		"url", "https://" + link,
		"expanded_url", "https://" + link + "/stories/" + g.pick(english),
		"display_url", link,
	}
}

func (g *generator) account() object {
	id := g.Int64N(1e10)
	given := g.pick(givenNames)
	return object{
		"id", id,
		"id_str", fmt.Sprint(id),
		"name", given + " " + g.pick(familyNames),
		"screen_name", fmt.Sprint(strings.ToLower(given), "_", g.IntN(1e6)),
	}
}

func (g *generator) user(words string) object {
	user := append(g.account(),
		"location", g.maybe(85, g.pick(familyNames)),
		"url", g.maybe(50, "https://example.com/"+g.pick(givenNames)),
		"description", g.phrase(words, 4, 20),
		"protected", false,
		"verified", g.chance(2),
		"followers_count", int(38/(1-g.Float64())), // few have many
	)
	for _, name := range strings.Fields("friends listed favourites statuses") {
		user = append(user, name+"_count", g.IntN(50_000)>>g.IntN(10))
	}
	user = append(user,
		"created_at", g.now.AddDate(0, 0, -g.IntN(4000)).Format(time.RubyDate),
		"utc_offset", nil,
		"time_zone", nil,
		"geo_enabled", g.chance(30),
		"lang", nil,
		"contributors_enabled", false,
		"is_translator", false,
		"profile_background_tile", false,
	)
	for _, name := range strings.Fields("background link text") {
		user = append(user, "profile_"+name+"_color", fmt.Sprintf("%06X", g.IntN(1<<24)))
	}
	const images = "background_image_url background_image_url_https image_url image_url_https banner_url"
	for _, name := range strings.Fields(images) {
		url := fmt.Sprintf("https://images.example.com/profiles/%d/%016x.jpg", user.get("id"), g.Uint64())
		user = append(user, "profile_"+name, url)
	}
	return append(user,
		"default_profile", g.chance(50),
		"default_profile_image", false,
		"following", nil,
		"notifications", nil,
	)
}
