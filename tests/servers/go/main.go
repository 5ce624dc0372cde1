// A server on the Go SDK: stdio, or Streamable HTTP when given a port.
package main

import (
	"context"
	"log"
	"net/http"
	"os"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const longestWaitMs = 2000

type echoArgs struct {
	Text string `json:"text"`
}

type waitArgs struct {
	Ms int `json:"ms"`
}

func text(words string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: words}}}
}

func echo(_ context.Context, _ *mcp.CallToolRequest, args echoArgs) (*mcp.CallToolResult, any, error) {
	return text(args.Text), nil, nil
}

func wait(_ context.Context, _ *mcp.CallToolRequest, args waitArgs) (*mcp.CallToolResult, any, error) {
	time.Sleep(time.Duration(min(max(args.Ms, 0), longestWaitMs)) * time.Millisecond)
	return text("done"), nil, nil
}

func greeting(_ context.Context, request *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
	return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: request.Params.URI, Text: "hello"}}}, nil
}

func summarise(_ context.Context, request *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
	content := &mcp.TextContent{Text: "Summarise: " + request.Params.Arguments["text"]}
	return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{{Role: "user", Content: content}}}, nil
}

func main() {
	server := mcp.NewServer(&mcp.Implementation{Name: "on-go", Version: "1.0.0"}, nil)
	hints := &mcp.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(bool)}
	mcp.AddTool(server, &mcp.Tool{Name: "echo", Description: "Returns the text.", Annotations: hints}, echo)
	mcp.AddTool(server, &mcp.Tool{Name: "wait", Description: "Sleeps, for two seconds at most.", Annotations: hints}, wait)
	server.AddResource(&mcp.Resource{Name: "greeting", URI: "note://greeting"}, greeting)
	server.AddPrompt(&mcp.Prompt{Name: "summarise", Arguments: []*mcp.PromptArgument{{Name: "text"}}}, summarise)
	if len(os.Args) > 1 {
		handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
		log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Args[1], handler))
	}
	if err := server.Run(context.Background(), &mcp.StdioTransport{}); err != nil {
		log.Fatal(err)
	}
}
