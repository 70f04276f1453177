// Writes ai.json, the chat of ../chat.py as the Vercel AI SDK keeps it. In a copy of this folder:
//
//     npm install --legacy-peer-deps ai ai4@npm:ai@4 zod && node record.mjs

import { writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import * as ai from "ai";
import * as ai4 from "ai4";

const ASKED = "Please refund order A-7.";
const input = JSON.stringify({ order_id: "A-7" });
const calls = [["c1", "find_order"], ["c2", "refund"]];
const png = Buffer.from([...Buffer.from("\x89PNG\r\n\x1a\n", "latin1"), ...Array(112).keys()]);
const url = `data:image/png;base64,${png.toString("base64")}`;
const schema = { type: "object", properties: { order_id: { type: "string" } } };

function scripted(specificationVersion, replies) {
  const doStream = async () => ({ stream: ReadableStream.from(replies.shift()), rawCall: {} });
  return { specificationVersion, provider: "test", modelId: "scripted", supportedUrls: {}, doStream };
}

async function current() {
  const words = (type, delta) => ["start", "delta", "end"].map((at) => ({ type: `${type}-${at}`, id: type, delta }));
  const finish = (unified) => ({ type: "finish", finishReason: { unified }, usage: { inputTokens: {}, outputTokens: {} } });
  const model = scripted("v3", [
    [
      ...words("reasoning", "The order comes first."),
      ...words("text", "Let me look."),
      ...calls.map(([toolCallId, toolName]) => ({ type: "tool-call", toolCallId, toolName, input })),
      finish("tool-calls"),
    ],
    [...words("text", "The refund failed."), finish("stop")],
  ]);
  const inputSchema = ai.jsonSchema(schema);
  const tools = {
    find_order: { inputSchema, execute: async () => "Two mugs, paid" },
    refund: { inputSchema, execute: async () => Promise.reject(new Error("The till is closed")) },
  };
  const parts = [{ type: "text", text: ASKED }, { type: "file", mediaType: "image/png", url }];
  const asked = { id: "u1", role: "user", parts };
  const messages = await ai.convertToModelMessages([asked]);
  const result = ai.streamText({ model, tools, messages, stopWhen: ai.stepCountIs(2) });
  const stream = result.toUIMessageStream({ onError: (error) => error.message });
  let reply;
  for await (reply of ai.readUIMessageStream({ stream }));
  return { ui: [asked, reply], model: [...messages, ...(await result.response).messages] };
}

async function version4() {
  const finish = (finishReason) => ({ type: "finish", finishReason, usage: {} });
  const model = scripted("v1", [
    [
      { type: "reasoning", textDelta: "The order comes first." },
      { type: "text-delta", textDelta: "Let me look." },
      ...calls.map(([toolCallId, toolName]) => ({ type: "tool-call", toolCallId, toolName, args: input })),
      finish("tool-calls"),
    ],
    [{ type: "text-delta", textDelta: "The refund failed." }, finish("stop")],
  ]);
  const parameters = ai4.jsonSchema(schema);
  const tools = {
    find_order: { parameters, execute: async () => "Two mugs, paid" },
    refund: { parameters, execute: async () => ({ error: "The till is closed" }) },
  };
  const experimental_attachments = [{ contentType: "image/png", url }];
  const asked = { id: "u1", role: "user", content: ASKED, experimental_attachments };
  const result = ai4.streamText({ model, tools, messages: [asked], maxSteps: 2 });
  await result.consumeStream();
  const responseMessages = (await result.response).messages;
  const image = { type: "image", image: url };
  return {
    "v4 ui": ai4.appendResponseMessages({ messages: [asked], responseMessages }),
    "v4 model": [{ role: "user", content: [{ type: "text", text: ASKED }, image] }, ...responseMessages],
  };
}

const versions = ["ai", "ai4"].map((name) => createRequire(import.meta.url)(`${name}/package.json`).version);
const forms = Object.entries({ ...(await current()), ...(await version4()) }).map(
  ([name, messages]) => `"${name}": [\n${messages.map((each) => JSON.stringify(each)).join(",\n")}\n]`,
);
writeFileSync("ai.json", `{\n"made_by": "ai ${versions.join(" and ")}",\n${forms.join(",\n")}\n}\n`);
