package jsontree

import (
	"bytes"
	"slices"
)

// Edits maps values of a tree to the JSON that replaces them. Nil removes one.
type Edits map[*Node][]byte

// Edit returns data with the edits that a function makes, or as it is if it is not JSON.
func Edit(data []byte, edit func(root Value, e Edits)) []byte {
	t, err := Scan(data, Outside)
	if err != nil {
		return data
	}
	defer t.Release()
	e := Edits{}
	edit(t.Root, e)
	return e.Render(nil, t.Root)
}

// Render appends v as edited. What is not edited keeps its bytes and its layout.
func (e Edits) Render(dst []byte, v Value) []byte {
	if replacement, ok := e[&v[0]]; ok {
		return append(dst, replacement...)
	}
	raw := v[0].Raw
	if len(v) == 1 || len(e) == 0 {
		return append(dst, raw...)
	}
	dst = append(dst, raw[0])
	end, kept := 1, false
	for child := range v.Children() {
		start := int(child[0].Start - v[0].Start)
		lead, hasComma := raw[end:start], end > 1 // a comma, a name, and the space around them
		end = start + len(child[0].Raw)
		if replacement, ok := e[&child[0]]; ok && replacement == nil {
			continue
		}
		if hasComma && !kept {
			_, lead, _ = bytes.Cut(lead, []byte(","))
		}
		dst, kept = e.Render(append(dst, lead...), child), true
	}
	return append(dst, raw[end:]...)
}

// Set replaces the members of v that have this name.
func (e Edits) Set(v Value, name string, replacement []byte) {
	for member := range v.Children() {
		if string(member[0].Name) == name {
			e[&member[0]] = replacement
		}
	}
}

// With returns an object with one member set or added. It indexes only the top
// level, so it suits a request body. What is not an object comes back as it is.
func With(object []byte, name string, value []byte) []byte {
	o, err := ReadObject(object)
	if err != nil {
		return object
	}
	if m := o.Member(name); m.End > 0 {
		return slices.Concat(object[:m.Start], value, object[m.End:])
	}
	end := bytes.LastIndexByte(object, '}')
	member := slices.Concat(AppendString(nil, name), []byte(":"), value)
	if len(o.Members) > 0 {
		member = slices.Insert(member, 0, ',')
	}
	return slices.Concat(object[:end], member, object[end:])
}

// Array returns values as one array.
func Array[Raw ~[]byte](values ...Raw) []byte {
	array := []byte("[")
	for i, value := range values {
		if i > 0 {
			array = append(array, ',')
		}
		array = append(array, value...)
	}
	return append(array, ']')
}

// Without returns an object without the members of those names.
func Without(object []byte, names ...string) []byte {
	return Edit(object, func(root Value, e Edits) {
		for _, name := range names {
			e.Set(root, name, nil)
		}
	})
}
