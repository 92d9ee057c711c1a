package api

const MaxTokens, WordingBytes, MaxErrorDepth = maxTokens, wordingBytes, maxErrorDepth

var Wordings = wordings
