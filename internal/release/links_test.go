package main

import "testing"

func TestOnlyLinksToWhatIsPackedStay(t *testing.T) {
	const alive = "[a](../README.md#top) [b](#here) [c](https://example.com/x) "
	files := []file{{name: "README.md"}, {name: "docs/a.md", data: []byte(alive + "[image](../Dockerfile#L1)")}}
	unlinkAbsent(files)
	if got, want := string(files[1].data), alive+"image (`Dockerfile` in the source)"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
