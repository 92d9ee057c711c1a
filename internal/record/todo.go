package record

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
)

// maxTasks bounds a todo list, from which finished tasks go first.
const maxTasks = 100

// A Todo is the agent's list of tasks.
type Todo struct {
	Tasks []Task `json:"tasks,omitempty"`
	// Since is the first message that the list was built from, and Handle the latest.
	Since  int      `json:"since,omitzero"`
	Handle ident.ID `json:"handle,omitzero"`
}

// A Task is an item of a todo list, in the agent's words.
type Task struct {
	ID     string `json:"id,omitzero"`
	Text   string `json:"text"`
	Status string `json:"status,omitzero"`
}

func (t Task) finished() bool {
	return slices.Contains([]string{"completed", "done", "cancelled", "x"}, strings.ToLower(t.Status))
}

// set takes one field of a task, under any of the names that agents give it.
func (t *Task) set(key, text string) {
	switch key {
	case "id", "taskId":
		t.ID = oneLine(text, argumentBytes)
	case "status":
		t.Status = oneLine(text, argumentBytes)
	case "content", "step", "title", "subject", "text":
		t.Text = quoteLine(text, 2*pointBytes)
	case "description":
		t.Text = cmp.Or(t.Text, quoteLine(text, 2*pointBytes))
	}
}

// after returns the list once a call of a todo tool has succeeded.
func (t Todo) after(e event) Todo {
	a := e.action
	tasks := tasksOf(a)
	switch {
	case a.role == addsTask && len(tasks) == 1:
		_, id, _ := strings.Cut(a.outcome, "#")
		tasks[0].ID = value(id, " :")
		tasks[0].Status = cmp.Or(tasks[0].Status, "pending")
	case a.role == writesTodo && a.argument("command", "operation", "action") != "" && len(tasks) == 0:
		return t // it only looked
	case a.role == writesTodo && a.argument("merge") != "true":
		t = Todo{}
	}
	if len(t.Tasks) == 0 {
		t.Since = e.at
	}
	t.Handle = e.id
	t.Tasks = slices.Clone(t.Tasks)
	for _, task := range tasks {
		i := slices.IndexFunc(t.Tasks, func(old Task) bool { return task.ID != "" && old.ID == task.ID })
		if i >= 0 {
			t.Tasks[i] = Task{task.ID, cmp.Or(task.Text, t.Tasks[i].Text), cmp.Or(task.Status, t.Tasks[i].Status)}
		} else if task.Text != "" {
			t.Tasks = append(t.Tasks, task)
		}
	}
	t.Tasks = slices.DeleteFunc(t.Tasks, func(task Task) bool { return task.Status == "deleted" })
	if len(t.Tasks) > maxTasks {
		t.Tasks = slices.DeleteFunc(t.Tasks, Task.finished)
	}
	t.Tasks = t.Tasks[:min(len(t.Tasks), maxTasks)]
	return t
}

// tasksOf reads a call's tasks: a list of objects or of texts, a checklist in one text, or the call itself.
func tasksOf(a *action) (tasks []Task) {
	item := "none"
	for _, argument := range unpacked(a.arguments) {
		list, key, nested := strings.Cut(argument.Key, "].")
		switch {
		case a.role != writesTodo:
			list, key = "", argument.Key
		case !nested:
			listed := len(tasks)
			tasks = appendChecklist(tasks, argument.Value)
			if len(tasks) == listed && listed < maxTasks && strings.HasSuffix(argument.Key, "]") {
				tasks = append(tasks, Task{Text: quoteLine(argument.Value, 2*pointBytes), Status: "pending"})
			}
			continue
		}
		if list != item {
			if len(tasks) > 2*maxTasks {
				break
			}
			item = list
			tasks = append(tasks, Task{})
		}
		tasks[len(tasks)-1].set(key, argument.Value)
	}
	return tasks
}

// unpacked opens a list that a model has given as one string of JSON, which harnesses accept.
func unpacked(arguments []message.Argument) []message.Argument {
	if len(arguments) == 1 && opensWith(arguments[0].Value, []string{`[{`, `["`, "[\n"}) {
		return message.Piece{Text: `{"list":` + arguments[0].Value + `}`}.Arguments()
	}
	return arguments
}

func appendChecklist(tasks []Task, text string) []Task {
	for line := range strings.Lines(prefix(text, maxTasks*pointBytes)) {
		if box, ok := strings.CutPrefix(strings.TrimLeft(line, "-* "), "["); ok && len(box) > 2 && box[1] == ']' {
			tasks = append(tasks, Task{Text: quoteLine(box[2:], 2*pointBytes), Status: cmp.Or(oneLine(box[:1], 1), "pending")})
		}
	}
	return tasks
}

func (t Todo) finished() bool {
	return !slices.ContainsFunc(t.Tasks, func(task Task) bool { return !task.finished() })
}

// text lists the tasks, or only the open ones.
func (t Todo) text(onlyOpen bool) string {
	var lines []string
	for _, task := range t.Tasks {
		line := "- [" + task.Status + "] "
		if task.ID != "" {
			line += "#" + task.ID + " "
		}
		if !onlyOpen || !task.finished() {
			lines = append(lines, line+task.Text)
		}
	}
	return strings.Join(lines, "\n")
}
