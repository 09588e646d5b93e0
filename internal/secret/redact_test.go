package secret

import (
	"runtime"
	"strings"
	"testing"
)

func TestRedactSeesThroughEscapes(t *testing.T) {
	for text, want := range map[string]string{
		`a k/é&😀y b`:                                    "a [redacted] b",
		`a k%2f%C3%A9%26%F0%9F%98%80y b`:                "a [redacted] b",
		`%41 k\/\u00e9\u0026\ud83d\ude00\u0079\u0041 b`: `%41 [redacted]\u0041 b`,
		`&lt;k&#47;&eacute;&amp;&#x1F600;y&gt;`:         "&lt;[redacted]&gt;",
		`&no;%zz\u12\ud83d k%2Fé&😀y %4`:                 `&no;%zz\u12\ud83d [redacted] %4`,
		`k/é&😀yk%2Fé&😀y\`:                               `[redacted]\`,
		`k%2Fé&😀 &`:                                     `k%2Fé&😀 &`,
	} {
		if got := redact(text, []string{"k/é&😀y"}); got != want {
			t.Errorf("%s became %s, want %s", text, got, want)
		}
	}
}

func TestRedactNeedsLittleMemory(t *testing.T) {
	for _, filler := range []string{"%41", `\u0041`, "%", "s3cr3t", "%733cr3t "} {
		text := strings.Repeat(filler, 1<<20/len(filler)) + "%733cr3t"
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		clean := redact(text, []string{"s3cr3t"})
		runtime.ReadMemStats(&after)
		if used := int(after.TotalAlloc - before.TotalAlloc); used > 4*len(text) || strings.Contains(clean, "3cr") {
			t.Errorf("%s: %d bytes took %d, and end in %s", filler, len(text), used, clean[len(clean)-len(marker):])
		}
	}
}
