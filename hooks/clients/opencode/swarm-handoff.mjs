// OpenCode has no command hooks. This plugin runs `swarm_hook opencode` where another client would run a hook, and
// keeps a file of token counts. OpenCode takes every export for a plugin, so there is only one.

import { spawn } from "node:child_process";
import { appendFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";

/**
 * @typedef {Record<string, string | Record<string, string>>} Permissions
 * @typedef {{ input: number, output: number, reasoning: number, cache: { read: number, write: number } }} Tokens
 * @typedef {object} Message
 * @property {string} id
 * @property {string} sessionID
 * @property {string} role
 * @property {string} agent
 * @property {string} providerID
 * @property {string} modelID
 * @property {string} [variant]
 * @property {string} [finish]
 * @property {unknown} [error]
 * @property {unknown} [summary] On an assistant's message, it marks a compaction.
 * @property {{ created: number, completed?: number }} time
 * @property {Tokens} tokens
 * @typedef {{ type: "session.created" | "session.updated", properties: { info: { id: string, parentID?: string } } }
 *   | { type: "message.updated", properties: { info: Message } }
 *   | { type: "session.idle" | "session.compacted", properties: { sessionID: string } }} BusEvent
 * @typedef {{ denial?: string, context?: string, goOn?: string }} Reply
 * @typedef {{ session: { promptAsync(request: object): Promise<unknown> } }} Client
 */

const DENIED = 2;
const TIMEOUT_MS = 60_000;

/**
 * Runs the hook. One that is missing, fails or hangs gives an empty reply, and so denies nothing.
 * @param {string} program
 * @param {{ cwd: string, [field: string]: unknown }} payload
 * @returns {Promise<Reply>}
 */
function runHook(program, payload) {
  return new Promise((resolve) => {
    const child = spawn(program, ["opencode"], { cwd: payload.cwd, timeout: TIMEOUT_MS });
    let stdout = "";
    let stderr = "";
    child.stdout.setEncoding("utf8").on("data", (text) => {
      stdout += text;
    });
    child.stderr.setEncoding("utf8").on("data", (text) => {
      stderr += text;
    });
    child.on("error", () => resolve({}));
    child.on("close", (code) => resolve(code === DENIED ? { denial: stderr.trim() } : parseReply(stdout)));
    // The hook stops reading a payload that is too large, and says so by its exit code.
    child.stdin.on("error", () => {});
    child.stdin.end(JSON.stringify(payload));
  });
}

/**
 * @param {string} stdout
 * @returns {Reply}
 */
function parseReply(stdout) {
  try {
    const reply = JSON.parse(stdout);
    return { context: reply.hookSpecificOutput?.additionalContext, goOn: reply.reason };
  } catch {
    return {};
  }
}

/**
 * The last rule that matches wins in OpenCode, so ours go in front of the user's.
 * @template {string | Record<string, string>} Rule
 * @param {Record<string, Rule>} ours
 * @param {Record<string, Rule>} theirs
 * @returns {Record<string, Rule>}
 */
function underneath(ours, theirs) {
  if ("*" in theirs) return theirs;
  const rules = Object.fromEntries(Object.entries(ours).filter(([name]) => !(name in theirs)));
  for (const [name, their] of Object.entries(theirs)) {
    const our = ours[name];
    const canMerge = our !== undefined && typeof their === "object";
    rules[name] = canMerge
      ? /** @type {Rule} */ (underneath(typeof our === "string" ? { "*": our } : our, their))
      : their;
  }
  return rules;
}

/** One line of counts for each finished request, in the worker's folder. It holds no text of the conversation. */
class UsageFile {
  /** @type {string | undefined} Unset when there is no such folder, or it cannot be written. */
  path;
  /** @type {Map<string, number>} The context limit of each model that has been called. */
  windows = new Map();
  /** @type {Set<string>} */
  counted = new Set();

  /** @param {string | undefined} session */
  constructor(session) {
    if (!session) return;
    const path = join(session, "opencode", `${Date.now()}-${process.pid}.jsonl`);
    try {
      mkdirSync(join(session, "opencode"), { recursive: true });
      appendFileSync(path, "");
      this.path = path;
    } catch {
      // The gate matters more than the counts.
    }
  }

  /**
   * @param {Message} message
   * @param {boolean} isSubagent
   */
  add({ id, time, providerID, modelID, tokens }, isSubagent) {
    if (!this.path || this.counted.has(id)) return;
    const line = {
      id,
      at: new Date(time.created).toISOString(),
      model: modelID,
      input: tokens.input + tokens.cache.write,
      cached: tokens.cache.read,
      output: tokens.output + tokens.reasoning,
      window: this.windows.get(`${providerID}/${modelID}`) || null,
      is_subagent: isSubagent,
    };
    try {
      appendFileSync(this.path, `${JSON.stringify(line)}\n`);
      this.counted.add(id);
    } catch {
      // A full disk must not end the agent.
    }
  }
}

/**
 * @param {{ client: Client, directory: string }} opencode
 * @param {{ program?: string, permissions?: Permissions }} [options]
 */
export default async function swarmHandoff({ client, directory }, { program = "swarm_hook", permissions = {} } = {}) {
  const usage = new UsageFile(process.env.SWARMFORGE_SESSION);
  /** @type {Set<string>} The sessions of subagents. */
  const subagents = new Set();
  /** @type {Map<string, Message>} The last finished message of each session's present turn. */
  const lastMessages = new Map();
  /** @type {Set<string>} The sessions whose present turn we have kept going. */
  const continued = new Set();
  /** @type {Map<string, string>} By the id of the tool call. */
  const warnings = new Map();

  /** @type {(event: string, fields: object) => Promise<Reply>} */
  const hook = (event, fields) =>
    runHook(program, { hook_event_name: event, transcript_path: usage.path, cwd: directory, ...fields });

  let start = hook("SessionStart", { source: "startup" });
  let hasHadSession = false;

  /** @param {string} session */
  async function endTurn(session) {
    const last = lastMessages.get(session);
    lastMessages.delete(session);
    // A turn that failed, or that the user has stopped, stays ended.
    const mayGoOn = !continued.delete(session) && last?.finish === "stop" && !last.error && !last.summary;
    const { goOn } = await hook("Stop", { session_id: session, stop_hook_active: !mayGoOn });
    if (!goOn || !last) return;
    continued.add(session);
    const { agent, providerID, modelID, variant } = last;
    const body = { agent, model: { providerID, modelID }, variant, parts: [{ type: "text", text: goOn }] };
    await client.session.promptAsync({ path: { id: session }, body });
  }

  return {
    /** @param {{ permission?: Permissions }} config */
    async config(config) {
      config.permission = underneath(permissions, config.permission ?? {});
    },

    /** @param {{ model: { id: string, providerID: string, limit?: { context?: number } } }} request */
    async "chat.params"({ model }) {
      usage.windows.set(`${model.providerID}/${model.id}`, model.limit?.context ?? 0);
    },

    /** @type {(request: { sessionID?: string }, prompt: { system: string[] }) => Promise<void>} */
    async "experimental.chat.system.transform"({ sessionID }, { system }) {
      const { context } = await start;
      if (context && sessionID && !subagents.has(sessionID)) system.push(context);
    },

    /** @param {{ sessionID: string }} compaction */
    async "experimental.session.compacting"({ sessionID }) {
      await hook("PreCompact", { session_id: sessionID });
    },

    /** @type {(call: { tool: string, sessionID: string, callID: string }, input: { args: unknown }) => Promise<void>} */
    async "tool.execute.before"({ tool, sessionID, callID }, { args }) {
      const { denial, context } = await hook("PreToolUse", {
        session_id: sessionID,
        tool_name: tool,
        tool_input: args,
      });
      if (denial) throw new Error(denial);
      if (context) warnings.set(callID, context);
    },

    /** @type {(call: { callID: string }, result?: { output?: string }) => Promise<void>} */
    async "tool.execute.after"({ callID }, result) {
      const warning = warnings.get(callID);
      warnings.delete(callID);
      if (warning && typeof result?.output === "string") result.output += `\n\n${warning}`;
    },

    /** @param {{ event: BusEvent }} published */
    async event({ event: { type, properties } }) {
      if (type === "session.created" || type === "session.updated") {
        const { id, parentID } = properties.info;
        if (parentID) {
          subagents.add(id);
          return;
        }
        if (type === "session.created" && hasHadSession)
          start = hook("SessionStart", { session_id: id, source: "clear" });
        hasHadSession = true;
      } else if (type === "message.updated") {
        const message = properties.info;
        if (message.role !== "assistant" || !message.time.completed) return;
        usage.add(message, subagents.has(message.sessionID));
        lastMessages.set(message.sessionID, message);
      } else if (type === "session.compacted" && !subagents.has(properties.sessionID)) {
        start = hook("SessionStart", { session_id: properties.sessionID, source: "compact" });
      } else if (type === "session.idle" && !subagents.has(properties.sessionID)) {
        await endTurn(properties.sessionID);
      }
    },
  };
}
