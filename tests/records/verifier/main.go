// Checks Waypost's seals and proofs with the Go project's own code, and none of Waypost's.
package main

import (
	"encoding/json"
	"log"
	"os"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func open(seal string, key note.Verifier) (int64, tlog.Hash) {
	lines := strings.Split(must(note.Open([]byte(seal), note.VerifierList(key))).Text, "\n")
	return must(strconv.ParseInt(lines[1], 10, 64)), must(tlog.ParseHash(lines[2]))
}

func hashes(encoded []string) (decoded []tlog.Hash) {
	for _, each := range encoded {
		decoded = append(decoded, must(tlog.ParseHash(each)))
	}
	return decoded
}

func main() {
	var given struct {
		Key     string
		Entries []struct{ Entry, Proof string }
		Growths []struct {
			Old, New string
			Hashes   []string
		}
	}
	check(json.NewDecoder(os.Stdin).Decode(&given))
	key := must(note.NewVerifier(given.Key))
	for _, each := range given.Entries {
		proof, seal, _ := strings.Cut(each.Proof, "\n\n")
		lines := strings.Split(proof, "\n")
		if lines[0] != "c2sp.org/tlog-proof@v1" || !strings.HasPrefix(lines[1], "index ") {
			log.Fatal("not a tlog-proof")
		}
		index := must(strconv.ParseInt(lines[1][len("index "):], 10, 64))
		size, root := open(seal, key)
		check(tlog.CheckRecord(hashes(lines[2:]), size, root, index, tlog.RecordHash([]byte(each.Entry))))
	}
	for _, each := range given.Growths {
		oldSize, oldRoot := open(each.Old, key)
		size, root := open(each.New, key)
		check(tlog.CheckTree(hashes(each.Hashes), size, root, oldSize, oldRoot))
	}
}
