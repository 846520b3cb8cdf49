package eino

import (
	"context"

	"github.com/cloudwego/eino/callbacks"
	"github.com/cloudwego/eino/components"
	"github.com/cloudwego/eino/components/embedding"

	"github.com/bisectdb/bisectdb/plugin/internal/binding"
)

const componentType = "BisectDB"

// A component is what the indexer and the retriever share.
type component struct {
	collections binding.Collections
	embedding   embedding.Embedder
}

// GetType names the implementation to callbacks.
func (component) GetType() string { return componentType }

// IsCallbacksEnabled tells a graph that the component reports to callbacks itself.
func (component) IsCallbacksEnabled() bool { return true }

// reported runs work between the callbacks for its start and for its end or error.
func reported[In, Out any](ctx context.Context, kind components.Component, input *In, work func(context.Context) (Out, error)) (Out, error) {
	ctx = callbacks.OnStart(callbacks.EnsureRunInfo(ctx, componentType, kind), input)
	output, err := work(ctx)
	if err != nil {
		callbacks.OnError(ctx, err)
	} else {
		callbacks.OnEnd(ctx, &output)
	}
	return output, err
}

// adapt has an embedder report to callbacks under its own name, and rounds its vectors to float32.
func adapt(embedder embedding.Embedder) binding.Embedder {
	return func(ctx context.Context, texts []string) ([][]float32, error) {
		info := &callbacks.RunInfo{Component: components.ComponentOfEmbedding}
		info.Type, _ = components.GetType(embedder)
		wide, err := embedder.EmbedStrings(callbacks.ReuseHandlers(ctx, info), texts)
		vectors := make([][]float32, len(wide))
		for i, vector := range wide {
			vectors[i] = narrow(vector)
		}
		return vectors, err
	}
}

func narrow(wide []float64) []float32 {
	vector := make([]float32, len(wide))
	for i, x := range wide {
		vector[i] = float32(x)
	}
	return vector
}

func valueOf[T any](option *T) (value T) {
	if option != nil {
		value = *option
	}
	return value
}
