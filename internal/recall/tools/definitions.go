package tools

import (
	"github.com/go-json-experiment/json"

	"github.com/pleat/pleat/internal/record"
)

// A Definition is a tool, in no API's shape.
type Definition struct {
	Name, Description string
	// Schema is the JSON Schema of the arguments. It has no unions or null types,
	// which some providers refuse.
	Schema []byte
}

// Definitions returns the tools whose calls [Call] answers.
func Definitions() []Definition { return define(record.Tools()) }

// DefinitionsByHandle returns the tools whose calls [CallByHandle] answers.
func DefinitionsByHandle() []Definition { return define(record.ToolsByHandle()) }

type schema struct {
	Type        string            `json:"type"`
	Description string            `json:"description,omitempty"`
	Enum        []string          `json:"enum,omitempty"`
	Properties  map[string]schema `json:"properties,omitempty"`
	Required    []string          `json:"required,omitempty"`
}

func define(tools []record.Tool) []Definition {
	definitions := make([]Definition, len(tools))
	for i, tool := range tools {
		object := schema{Type: "object", Properties: map[string]schema{}}
		for _, p := range tool.Parameters {
			object.Properties[p.Name] = schema{Type: p.Type, Description: p.Description, Enum: p.Choices}
			if p.Required {
				object.Required = append(object.Required, p.Name)
			}
		}
		encoded, _ := json.Marshal(object, json.Deterministic(true)) // Plain strings always encode.
		definitions[i] = Definition{tool.Name, tool.Description, encoded}
	}
	return definitions
}
