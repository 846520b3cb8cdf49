package plugin_test

import (
	"fmt"

	"github.com/bisectdb/bisectdb/plugin"
)

func ExampleFilter() {
	recent := plugin.And(
		plugin.GreaterOrEqual("year", 2020),
		plugin.In("author.country", "JP", "NZ"),
		plugin.Not(plugin.Contains("tags", "draft")),
	)
	metadata, err := plugin.NormalizeMetadata(map[string]any{
		"year":   2024,
		"author": map[string]string{"country": "JP"},
		"tags":   []string{"search"},
	})
	fmt.Println(recent.Match("", metadata), err)
	// Output: true <nil>
}

func ExampleParseFilter() {
	filter, err := plugin.ParseFilter([]byte(`{"year": {"$gte": 2020}, "$text": "bisector"}`))
	fmt.Println(filter.Match("the bisector test", map[string]any{"year": 2020.0}), err)

	_, err = plugin.ParseFilter([]byte(`{"year": {"$in": 2020}}`))
	fmt.Println(err)
	// Output:
	// true <nil>
	// bad filter: field "year": $in takes a list
}
