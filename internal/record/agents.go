package record

import (
	"cmp"
	"regexp"
	"strings"
)

// A sign is where an agent's harness shows what a text or a call is.
type sign uint8

const (
	element       sign = iota // the name of a tag in a user message
	elementWord               // a word in the name of any other tag that opens one
	wholeText                 // all of a text of a user message
	textOpening               // how a text of a user message begins
	textEnding                // how it ends
	noticeOpening             // how a notice begins, within its tags
	noticePhrase              // words early in a notice or a system message
	resultOpening             // how a tool's result begins
	resultPhrase              // words early in it
	ownElement                // the name of a tag in the agent's prose, or of an argument of any call
	frameLine                 // how a line begins that a harness puts around a command's output
	exitMark                  // what it writes ahead of the exit status
	toolName                  // in lower case, without a server's prefix
	fileName                  // of a file that is read
	signs
)

// A meaning is what a sign tells.
type meaning uint8

const (
	meaningless meaning = iota

	typed         // the user's own words
	framedWords   // the harness's prose around an element that has the user's words
	unsure        // perhaps the user's words, in a place where a tool could have put them
	notice        // the harness's words for the model
	noticeLine    // a notice that ends with its line
	fleeting      // a notice about one result, or a nudge
	toolOutput    // sent as the user's text
	outputFollows // such a text, which only announces the next
	attached      // a file or an output, which the user's words may follow
	ownSummary    // the agent's summary of its history, sent as the user's text
	skill         // instructions for a task
	guide         // instructions that stand, such as a folder's AGENTS.md
	skillFollows  // a result whose skill is the text after it

	refusal   // the call was not carried out
	feedback  // what follows is the user's reason
	answers   // what follows is the user's answers
	unchanged // the result points at an earlier one

	writesTodo
	addsTask
	updatesTask
	proposesPlan
	entersPlanMode
	asksUser
	thinks
	finishes
)

// conventions holds all that is particular to an agent. Any row applies to any
// conversation, since a request does not say which agent sent it.
var conventions = []struct {
	sign    sign
	meaning meaning
	texts   string // separated by |
}{
	// Claude Code
	{element, notice, "system-reminder|ide_opened_file|ide_selection|ide_diagnostics|command-message|local-command-caveat|" +
		"local-command-stdout|local-command-stderr|user-prompt-submit-hook|session-start-hook"},
	{element, toolOutput, "bash-stdout|bash-stderr"},
	{element, typed, "command-name|command-args|bash-input"},
	{textOpening, noticeLine, "Caveat: The messages below were generated|[Request interrupted by user"},
	{textOpening, notice, "<task-notification>|Stop hook feedback:|Tool loaded.|Output token limit hit."},
	{wholeText, notice, "Continue from where you left off."},
	{textOpening, toolOutput, "Result of calling the "},
	{textOpening, ownSummary, "This session is being continued from a previous conversation"},
	{textOpening, skill, "Base directory for this skill:"},
	{noticeOpening, guide, "Contents of |As you answer the user's questions|The following skills are available|The following deferred tools"},
	{noticeOpening, unsure, "The user sent a new message while you were working:|The user sent the following message:"},
	{noticePhrase, fleeting, "n't been used recently|todo list is currently empty|was modified,|Whenever you read a file|PostToolUse|PreToolUse|" +
		"that command's output|may or may not|n't heard from you in a while"},
	{resultOpening, skillFollows, "Launching skill"},
	{resultOpening, refusal, "The user doesn't want to|[Request interrupted by user|User rejected|Denied by user|Permission to use "},
	{resultOpening, answers, "User has answered your questions:|Your questions have been answered:"},
	{resultPhrase, feedback, "the user said:"},
	{resultPhrase, unchanged, "unchanged since"},
	{toolName, writesTodo, "todowrite"},
	{toolName, addsTask, "taskcreate"},
	{toolName, updatesTask, "taskupdate"},
	{toolName, proposesPlan, "exitplanmode"},
	{toolName, entersPlanMode, "enterplanmode"},
	{toolName, asksUser, "askuserquestion"},
	{toolName, skill, "skill"},
	{fileName, guide, "CLAUDE.md"},

	// Codex
	{element, notice, "environment_context|turn_aborted|subagent_notification"},
	{element, toolOutput, "user_shell_command"},
	{element, skill, "skill"},
	{element, guide, "user_instructions"},
	{textOpening, notice, "Warning: apply_patch was requested via|Warning: The maximum number of unified exec"},
	{textOpening, guide, "# AGENTS.md instructions"},
	{textOpening, ownSummary, "Another language model started to solve this problem"},
	{resultOpening, refusal, "patch rejected|exec command rejected|command aborted by user|aborted by user"},
	{ownElement, proposesPlan, "proposed_plan"},
	{frameLine, notice, "Wall time|Output:|Chunk ID:|Process exited|Original token count"},
	{toolName, writesTodo, "update_plan"},
	{toolName, asksUser, "request_user_input"},
	{fileName, guide, "AGENTS.md"},

	// opencode
	{element, skill, "skill_content"},
	{textOpening, notice, "Continue if you have next steps|Summarize the task tool output above|The following tool was executed by the user"},
	{textOpening, outputFollows, "Called the Read tool"},
	{noticeOpening, guide, "Instructions from: "},
	{resultOpening, refusal, "The user rejected|The user dismissed|The user has specified a rule which prevents|Tool execution aborted|[Tool execution was interrupted"},
	{resultPhrase, feedback, "with the following feedback:"},
	{toolName, asksUser, "question"},
	{toolName, proposesPlan, "plan_exit"},

	// pi
	{element, attached, "file"},
	{textOpening, toolOutput, "Ran `"},
	{textOpening, ownSummary, "The conversation history before this point was compacted|The following is a summary of a branch"},
	{resultOpening, refusal, "Operation aborted|No result provided|Skipped due to"},
	{fileName, skill, "SKILL.md"},

	// Gemini CLI
	{element, notice, "session_context"},
	{element, ownSummary, "state_snapshot"},
	{textOpening, notice, "System: Please continue."},
	{textOpening, toolOutput, "--- Content from referenced files ---|--- End of content ---"},
	{textOpening, outputFollows, "Content from @"},
	{resultOpening, refusal, "[Operation Cancelled]"},
	{toolName, writesTodo, "write_todos"},
	{toolName, skill, "activate_skill"},
	{toolName, asksUser, "ask_user"},
	{toolName, proposesPlan, "exit_plan_mode"},
	{toolName, entersPlanMode, "enter_plan_mode"},
	{fileName, guide, "GEMINI.md"},

	// Cline and its forks
	{element, notice, "environment_details"},
	{element, toolOutput, "file_content|folder_content|url_content"},
	{element, typed, "task|feedback|answer|user_message"},
	{textOpening, notice, "[ERROR] You did not use a tool"},
	{textOpening, framedWords, "[TASK RESUMPTION]"},
	{resultOpening, refusal, "The user denied"},
	{ownElement, writesTodo, "task_progress|update_todo_list"},
	{toolName, writesTodo, "update_todo_list"},
	{toolName, asksUser, "ask_followup_question|plan_mode_respond"},
	{toolName, finishes, "attempt_completion"},
	{toolName, skill, "use_skill"},

	// Cursor and Copilot
	{element, notice, "system_reminder|system-message|system_message|additional_data|user_info"},
	{element, toolOutput, "attached_files"},
	{element, typed, "user_query"},
	{toolName, writesTodo, "todo_write|manage_todo_list"},

	// OpenHands, SWE-agent, Aider, smolagents and chat templates
	{element, toolOutput, "tool_response|tool_result|tool_output|function_results|observation|output"},
	{textOpening, toolOutput, "OBSERVATION:|Observation:|EXECUTION RESULT of|Tool result:|Tool output:|<returncode>|I ran this command:|" +
		"I have *added these files to the chat*"},
	{textOpening, notice, "Please continue working on the task on whatever approach"},
	{textEnding, toolOutput, "\nbash-$"},
	{frameLine, notice, "<returncode>|(Open file:|(Current directory:|bash-$|[The command completed|[Current working|[Python interpreter|[Command finished"},
	{toolName, writesTodo, "task_tracker"},
	{toolName, thinks, "think"},
	{toolName, finishes, "finish"},

	// Any
	{elementWord, attached, "result|results|output|observation|stdout|stderr"},
	{elementWord, notice, "notification|reminder|notice|hook|background|teammate|subagent"},
	{textOpening, notice, "[SYSTEM NOTIFICATION|[System: |[System note|[System message"},
	{textOpening, unsure, "Command output:"},
	{noticeOpening, guide, "Available skills|<available_skills>"},
	{toolName, writesTodo, "settodolist|set_todos|update_todos"},
	{toolName, skill, "load_skill|read_skill|skill_view"},
	{toolName, asksUser, "ask_human|ask_user_question|askquestion|ask_question"},
	{frameLine, notice, "Exit code|Command exited|WARNING: Running pip|[notice]|npm notice"},
	{exitMark, notice, `<returncode>|xit code: |xit code |xited with code |xit status |"exit_code":`},
	{noticePhrase, fleeting, "result above|output above|above result|last result|previous result|previous tool|last tool|this tool result|was truncated"},
	{resultOpening, answers, "The user answered:|User answered:"},
	{resultPhrase, unchanged, "not changed since|n't changed since|ile unchanged|unchanged from |unchanged; |Already read"},
}

// These conventions have no fixed text for a row.
var (
	// Cline opens the result of a call that the agent wrote in prose with resultHeading, which may quote a whole command.
	resultHeading = regexp.MustCompile(`^\[((\w+)(?:[^\n]*?| for '(?s:.*?)))\] Result:`)
	// Loops that people write for themselves open one with some spelling of outputHeading.
	outputHeading = regexp.MustCompile(`(?i)^\[?(?:tool|function)[ _](?:call[ _])?(?:result|output|response)s?(?:[\]:]| (?:for|from|of) \S+:)`)
)

// Gemini CLI puts a folder's instructions at a result's end, between these.
const contextOpening, contextEnding = "\n\n--- Newly Discovered Project Context ---\n", "--- End Project Context ---"

// phraseBytes is how far into a text a phrase is looked for.
const phraseBytes = 400

type convention struct {
	text    string
	meaning meaning
}

var bySign = func() (index [signs][]convention) {
	for _, row := range conventions {
		for text := range strings.SplitSeq(row.texts, "|") {
			index[row.sign] = append(index[row.sign], convention{text, row.meaning})
		}
	}
	return index
}()

// in returns what the sign means in a text, and the text after it.
func (s sign) in(text string) (_ meaning, rest string) {
	for _, c := range bySign[s] {
		at := -1
		switch s {
		case textOpening, noticeOpening, resultOpening, frameLine:
			if strings.HasPrefix(text, c.text) {
				at = 0
			}
		case textEnding:
			if strings.HasSuffix(text, c.text) {
				at = len(text) - len(c.text)
			}
		case noticePhrase, resultPhrase:
			at = strings.Index(prefix(text, phraseBytes), c.text)
		default:
			if text == c.text {
				at = 0
			}
		}
		if at >= 0 {
			return c.meaning, strings.TrimSpace(text[at+len(c.text):])
		}
	}
	return meaningless, text
}

// of returns what the sign means in a text.
func (s sign) of(text string) meaning {
	m, _ := s.in(text)
	return m
}

// meaningOfText returns what a text of a user message is, if its ends tell.
func meaningOfText(text string) meaning {
	if outputHeading.MatchString(prefix(text, briefBytes)) {
		return toolOutput
	}
	return cmp.Or(wholeText.of(text), max(textOpening.of(text), textEnding.of(text)))
}

// guessElement returns what an element that no row names holds, if it opens a text and is closed there.
func guessElement(tag, text string) (m meaning) {
	for word := range strings.FieldsFuncSeq(strings.ToLower(tag), func(r rune) bool { return r == '_' || r == '-' }) {
		m = cmp.Or(m, elementWord.of(word))
	}
	if m == meaningless || !strings.Contains(text, "</"+tag+">") {
		return meaningless
	}
	return m
}

// roleOf returns what a tool is for, if an agent's conventions tell.
func roleOf(tool string) meaning {
	if i := strings.LastIndex(tool, "__"); i >= 0 {
		tool = tool[i+2:]
	}
	return toolName.of(strings.ToLower(strings.TrimPrefix(tool, "functions.")))
}
