// Command download fetches a program and checks it against the SHA-256 sum
// published beside it, so that the Makefile needs neither curl nor wget.
//
// Usage: download URL FILE
package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"
)

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: download URL FILE")
		os.Exit(2)
	}
	if err := download(context.Background(), os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// download writes nothing unless the content has the sum in url.sha256.
func download(ctx context.Context, url, file string) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Minute)
	defer cancel()

	published, err := get(ctx, url+".sha256")
	if err != nil {
		return err
	}
	content, err := get(ctx, url)
	if err != nil {
		return err
	}
	want, _, _ := strings.Cut(strings.TrimSpace(string(published)), " ")
	if got := fmt.Sprintf("%x", sha256.Sum256(content)); got != want {
		return fmt.Errorf("%s has the SHA-256 sum %s, but %.64q is published; try again, or set KUBEBUILDER_ASSETS to binaries that you trust", url, got, want)
	}
	return os.WriteFile(file, content, 0o755)
}

func get(ctx context.Context, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("GET %s: %s", url, response.Status)
	}
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", url, err)
	}
	return body, nil
}
