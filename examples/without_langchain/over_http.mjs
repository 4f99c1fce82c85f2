// Two conversations from JavaScript. The second knows what was said in the first.
// MEMORY_URL is where `agent-memory serve` listens. MEMORY_KEY is from `agent-memory keys create alice`.
const { MEMORY_URL, MEMORY_KEY, OPENAI_API_KEY } = process.env;
const OPENAI_URL = process.env.OPENAI_BASE_URL ?? "https://api.openai.com/v1";

async function post(url, key, body) {
  const headers = { Authorization: `Bearer ${key}`, "Content-Type": "application/json" };
  const response = await fetch(url, { method: "POST", headers, body: JSON.stringify(body) });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

async function answer(user, session, messages) {
  const url = `${MEMORY_URL}/users/${encodeURIComponent(user)}/sessions/${encodeURIComponent(session)}`;
  const sent = await post(`${url}/prepare`, MEMORY_KEY, { messages });
  const request = { model: "gpt-4o-mini", messages: sent.messages };
  const { message } = (await post(`${OPENAI_URL}/chat/completions`, OPENAI_API_KEY, request)).choices[0];
  await post(`${url}/reply`, MEMORY_KEY, { message });
  return message.content;
}

console.log(await answer("alice", "monday", [{ role: "user", content: "I'm allergic to peanuts." }]));
console.log(await answer("alice", "friday", [{ role: "user", content: "What shall I cook?" }]));
