// A witness of C2SP tlog-witness for one log. Go's own packages check the notes and the proofs, and sign.
//
// Usage: main LOG_KEY. It prints its URL and its key, and ends with its standard input.
package main

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

const name = "witness.example/go"

func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}

type cosigner struct{ private ed25519.PrivateKey }

func (c cosigner) typedKey() []byte {
	return append([]byte{4}, c.private.Public().(ed25519.PublicKey)...)
}

func (cosigner) Name() string { return name }

func (c cosigner) KeyHash() uint32 {
	hash := sha256.Sum256(append([]byte(name+"\n"), c.typedKey()...))
	return binary.BigEndian.Uint32(hash[:])
}

func (c cosigner) Sign(text []byte) ([]byte, error) {
	now := uint64(time.Now().Unix())
	signature := ed25519.Sign(c.private, fmt.Appendf(nil, "cosignature/v1\ntime %d\n%s", now, text))
	return append(binary.BigEndian.AppendUint64(nil, now), signature...), nil
}

type witness struct {
	sync.Mutex
	cosigner
	logKey note.Verifier
	held   tlog.Tree
}

func (w *witness) add(request string) (status int, body string) {
	head, signed, _ := strings.Cut(request, "\n\n")
	opened, err := note.Open([]byte(signed), note.VerifierList(w.logKey))
	if err != nil {
		return http.StatusForbidden, ""
	}
	checkpoint := strings.Split(opened.Text, "\n")
	tree := tlog.Tree{N: must(strconv.ParseInt(checkpoint[1], 10, 64)), Hash: must(tlog.ParseHash(checkpoint[2]))}
	lines := strings.Split(head, "\n")
	var proof tlog.TreeProof
	for _, line := range lines[1:] {
		proof = append(proof, must(tlog.ParseHash(line)))
	}

	w.Lock()
	defer w.Unlock()
	switch {
	case checkpoint[0] != w.logKey.Name():
		return http.StatusNotFound, ""
	case lines[0] != fmt.Sprint("old ", w.held.N):
		return http.StatusConflict, fmt.Sprintln(w.held.N)
	case w.held.N == 0 && len(proof) > 0, w.held.N > 0 && tlog.CheckTree(proof, tree.N, tree.Hash, w.held.N, w.held.Hash) != nil:
		return http.StatusUnprocessableEntity, ""
	}
	w.held = tree
	return http.StatusOK, string(must(note.Sign(&note.Note{Text: opened.Text}, w.cosigner))[len(opened.Text)+1:])
}

func main() {
	_, private, err := ed25519.GenerateKey(nil)
	w := &witness{cosigner: must(cosigner{private}, err), logKey: must(note.NewVerifier(os.Args[1]))}
	http.HandleFunc("/add-checkpoint", func(response http.ResponseWriter, request *http.Request) {
		status, body := w.add(string(must(io.ReadAll(request.Body))))
		response.WriteHeader(status)
		io.WriteString(response, body)
	})
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	go http.Serve(listener, nil)
	fmt.Printf("http://%s %s+%08x+%s\n", listener.Addr(), name, w.KeyHash(), base64.StdEncoding.EncodeToString(w.typedKey()))
	io.Copy(io.Discard, os.Stdin)
}
