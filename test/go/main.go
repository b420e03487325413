// Checks a running gateway's log with Go's own transparency-log packages, which share no code with it.
//
// Usage: main TENANT_URL AUDITOR_KEY OLDER_CHECKPOINT ACTION_ID...
package main

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func require(holds bool, claim string) {
	if !holds {
		log.Panicf("not true: %s", claim)
	}
}

func get(path string) []byte {
	request := must(http.NewRequest("GET", os.Args[1]+path, nil))
	request.Header.Set("Authorization", "Bearer "+os.Args[2])
	response := must(http.DefaultClient.Do(request))
	defer response.Body.Close()
	require(response.StatusCode == http.StatusOK, path+" answers 200")
	return must(io.ReadAll(response.Body))
}

// Go's tile paths name the height, and call entry bundles data. C2SP's do neither.
func getTile(tile tlog.Tile) []byte {
	return get("/log/" + strings.NewReplacer("tile/8/data/", "tile/entries/", "tile/8/", "tile/").Replace(tile.Path()))
}

type tiles struct{}

func (tiles) Height() int                     { return 8 }
func (tiles) SaveTiles([]tlog.Tile, [][]byte) {}
func (tiles) ReadTiles(wanted []tlog.Tile) (data [][]byte, err error) {
	for _, tile := range wanted {
		data = append(data, getTile(tile))
	}
	return data, nil
}

func tenantKeys() (origin string, verifiers note.Verifiers) {
	var set struct {
		Tenant string
		Keys   []struct{ X string }
	}
	check(json.Unmarshal(get("/.well-known/jwks.json"), &set))
	origin = "egret/" + set.Tenant
	var list []note.Verifier
	for _, key := range set.Keys {
		public := must(base64.RawURLEncoding.DecodeString(key.X))
		list = append(list, must(note.NewVerifier(must(note.NewEd25519VerifierKey(origin, public)))))
	}
	return origin, note.VerifierList(list...)
}

func openCheckpoint(signed string) tlog.Tree {
	origin, verifiers := tenantKeys()
	lines := strings.Split(must(note.Open([]byte(signed), verifiers)).Text, "\n")
	require(lines[0] == origin, "the origin is the tenant's")
	return tlog.Tree{N: must(strconv.ParseInt(lines[1], 10, 64)), Hash: must(tlog.ParseHash(lines[2]))}
}

// TileHashReader checks every tile that it reads against the tree's root.
func checkEntries(tree tlog.Tree) {
	reader := tlog.TileHashReader(tree, tiles{})
	for _, tile := range tlog.NewTiles(8, 0, tree.N) {
		if tile.L != 0 || (tile.W < 256 && tile.N*256+int64(tile.W) != tree.N) {
			continue
		}
		var indexes []int64
		for offset := int64(0); offset < int64(tile.W); offset++ {
			indexes = append(indexes, tlog.StoredHashIndex(0, tile.N*256+offset))
		}
		tile.L = -1
		bundle := getTile(tile)
		for _, hash := range must(reader.ReadHashes(indexes)) {
			end := 2 + int(binary.BigEndian.Uint16(bundle))
			require(tlog.RecordHash(bundle[2:end]) == hash, "an entry has its tile's hash")
			bundle = bundle[end:]
		}
		require(len(bundle) == 0, "an entry bundle holds nothing more")
	}
}

func checkConsistency(tree, older tlog.Tree) {
	var answer struct{ Proof tlog.TreeProof }
	check(json.Unmarshal(get(fmt.Sprintf("/log/consistency?from=%d&to=%d", older.N, tree.N)), &answer))
	check(tlog.CheckTree(answer.Proof, tree.N, tree.Hash, older.N, older.Hash))
}

func checkProofFile(action string) {
	head, checkpoint, _ := strings.Cut(string(get("/v1/actions/"+action+"/proof")), "\n\n")
	lines := strings.Split(head, "\n")
	require(lines[0] == "c2sp.org/tlog-proof@v1", "the proof file has its tag")
	record := must(base64.StdEncoding.DecodeString(strings.TrimPrefix(lines[1], "extra ")))
	require(bytes.Contains(record, []byte(action)), "the record is the action's")
	index := must(strconv.ParseInt(strings.TrimPrefix(lines[2], "index "), 10, 64))
	var proof tlog.RecordProof
	for _, line := range lines[3:] {
		proof = append(proof, must(tlog.ParseHash(line)))
	}
	tree := openCheckpoint(checkpoint)
	check(tlog.CheckRecord(proof, tree.N, tree.Hash, index, tlog.RecordHash(record)))
}

func main() {
	tree := openCheckpoint(string(get("/log/checkpoint")))
	checkEntries(tree)
	checkConsistency(tree, openCheckpoint(os.Args[3]))
	reader := tlog.TileHashReader(tree, tiles{})
	for size := int64(1); size <= tree.N; size += 51 {
		checkConsistency(tree, tlog.Tree{N: size, Hash: must(tlog.TreeHash(size, reader))})
	}
	for _, action := range os.Args[4:] {
		checkProofFile(action)
	}
	fmt.Printf("Go accepts the checkpoints, the tiles of %d records, and %d proof files.\n", tree.N, len(os.Args[4:]))
}
