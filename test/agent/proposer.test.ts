import { expect, test } from "vitest";
import { propose } from "../../src/agent/campaign/proposer.ts";
import { Policy } from "../../src/agent/policy.ts";
import { DEFAULT_LIMITS } from "../../src/agent/policy-limits.ts";
import { chatServer, completion } from "./harness.ts";

const base = { name: "base", subject: { type: "etcd" }, workload: { model: "set" }, faults: { types: ["kill"] } };
const policy = new Policy([base], DEFAULT_LIMITS);
const GOOD = { scenario: "base", faults: { types: ["kill"], hold: "2s" } };
const KEY = "sk-of-the-test";

function ask(url, { trials = [], timeout = 30_000 } = {}) {
  const endpoint = { url, model: "small", key: KEY, timeout, request: { temperature: 0, stream: true } };
  return propose(endpoint, policy, trials, new AbortController().signal);
}

test.each([
  ["bare", JSON.stringify(GOOD), ""],
  ["in a fence", `Try this:\n\`\`\`json\n${JSON.stringify(GOOD, null, 2)}\n\`\`\``, "/"],
  ["after thinking aloud", `<think>Perhaps {"scenario": 1}.</think>${JSON.stringify(GOOD)}`, "/chat/completions"],
  [
    "from a list of parts",
    [
      { type: "thinking", thinking: [{ type: "text", text: "Perhaps {}." }] },
      { type: "text", text: JSON.stringify(GOOD).slice(0, 9) },
      { type: "reasoning", text: "Or {}." },
      { type: "text", text: JSON.stringify(GOOD).slice(9) },
    ],
    "",
  ],
])("a proposal is read %s", async (_how, content, suffix) => {
  const { url, requests } = await chatServer([completion(content)]);
  expect(await ask(url + suffix)).toEqual(GOOD);
  expect(requests).toMatchObject([
    {
      headers: { authorization: `Bearer ${KEY}`, "content-type": "application/json" },
      body: { model: "small", stream: false, temperature: 0, messages: [{ role: "system" }, { role: "user" }] },
    },
  ]);
});

const failure = (message, type, code) => ({ error: { message, type, param: null, code } });
const toolCall = { id: "call_1", type: "function", function: { name: "run", arguments: "{}" } };

test.each([
  ["prose", completion("I would kill the leader."), /not one JSON object/],
  ["broken JSON", completion('{"scenario": "base",}'), /not one JSON object/],
  ["a command", completion('{"scenario":"base","faults":{"commands":{}}}'), /commands/],
  ["an undeclared fault", completion('{"scenario":"base","faults":{"types":["pause"]}}'), /declares no fault/],
  ["too long a run", completion('{"scenario":"base","duration":"5h"}'), /at most 600s/],
  ["the token limit", completion(JSON.stringify(GOOD), { finish_reason: "length" }), /cut short \(length\)/],
  ["a filter", completion(null, { finish_reason: "content_filter" }), /content_filter/],
  ["a refusal", completion(null, { refusal: "I cannot help." }), /refused: "I cannot help."/],
  ["a refusal as a part", completion([{ type: "refusal", refusal: "No." }]), /refused: "No."/],
  ["thinking alone", completion([{ type: "thinking", thinking: JSON.stringify(GOOD) }]), /no text/],
  ["a tool call", completion(null, { finish_reason: "tool_calls", tool_calls: [toolCall] }), /no text/],
  ["no choices", { ...completion(""), choices: [] }, /no chat completion/],
  ["a wrong key", [401, failure(`Bad key: ${KEY}`, "invalid_request_error", "invalid_api_key")], /401.*: \(the key\)/],
  ["no such model", [404, failure("no model small", "invalid_request_error", "model_not_found")], /404.*no model/],
  ["a rate limit", [429, failure("Slow down", "requests", "rate_limit_exceeded")], /429.*Slow down/],
  ["a model that is loading", [503, failure("Loading model", "unavailable_error", 503)], /503.*Loading model/],
  ["an error as a string", [400, { error: "no model is loaded" }], /400.*no model is loaded/],
  ["a proxy's page", (response) => response.writeHead(502).end("<h1>Bad Gateway</h1>"), /502.*Bad Gateway/],
  ["a redirect", (response) => response.writeHead(307, { location: "/other" }).end(), /answered 307/],
  ["a stream", (response) => response.end("data: {}\n\ndata: [DONE]\n\n"), /no chat completion/],
  ["a huge reply", completion("x".repeat(1 << 20)), /longer than 256 KiB/],
  ["a cut connection", (response) => response.destroy(), /cannot be reached/],
])("%s is rejected, with the cause", async (_what, reply, why) => {
  const { url, requests } = await chatServer([reply]);
  await expect(ask(url)).rejects.toThrow(why);
  expect(requests).toHaveLength(1);
});

test.each([
  ["never begins", () => {}],
  ["never ends", (response) => response.writeHead(200).write('{"choices":')],
])("an answer that %s is given up", async (_how, reply) => {
  await expect(ask((await chatServer([reply])).url, { timeout: 200 })).rejects.toThrow(/no answer within 0.2 s/);
});

test("the digest stays small, and holds nothing that the subject said", async () => {
  const trials = Array.from({ length: 5000 }, (_, ordinal) => ({
    trial: ordinal + 1,
    faultTypes: ["kill"],
    proposal: GOOD,
    verdict: "invalid",
    summary: "the subject's own words",
    coverage: { ok: 9 },
    faults: { kill: { injected: 2, failed: 0, felt: 1 } },
    findings: [{ id: `f${ordinal}`, signature: "set:lost" }],
  }));
  const { url, requests } = await chatServer([completion(JSON.stringify(GOOD))]);
  await ask(url, { trials });
  const digest = requests[0].body.messages[1].content;
  expect(JSON.parse(digest)).toMatchObject({
    declared: [{ scenario: "base", faults: { types: ["kill"] } }],
    byFaultType: [{ fault: "kill", trials: 5000, injected: 10_000, felt: 5000 }, { fault: "(all)" }],
  });
  expect(digest.length).toBeLessThan(4000);
  expect(digest).not.toContain("own words");
});
