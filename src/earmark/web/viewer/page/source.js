// Where the data comes from: the local server, or blocks inside a file written by --html.

async function get(address) {
  const response = await fetch(address).catch(() => {
    throw new Error("The viewer has stopped. Run earmark view again.");
  });
  if (!response.ok) throw new Error(`The viewer could not load ${address} (${response.status}).`);
  return response.json();
}

const answers = new Map();

/** For what never changes, and is needed again at each step back. */
async function getOnce(address) {
  if (!answers.has(address)) answers.set(address, await get(address));
  return answers.get(address);
}

const served = {
  overview: () => get("overview"),
  items: (board) => getOnce(`boards/${board}/items`),
  outcomes: (board, measure) => getOnce(`boards/${board}/outcomes/${measure}`),
  confusions: (board) => getOnce(`boards/${board}/confusions`),
  item: (board, row) => get(`boards/${board}/items/${row}`),
  search: (board, text) => get(`boards/${board}/search?${new URLSearchParams({ text })}`),
  media: (id) => get(`media/${id}/about`),
};

const blocks = new Map();

function block(name) {
  if (!blocks.has(name)) blocks.set(name, JSON.parse(document.getElementById(name)?.textContent ?? "null"));
  return blocks.get(name);
}

const embedded = {
  overview: async () => block("overview"),
  items: async (board) => block(`boards/${board}/items`),
  outcomes: async (board, measure) => block(`boards/${board}/outcomes/${measure}`),
  confusions: async (board) => block(`boards/${board}/confusions`),
  item: async (board, row) => block(`boards/${board}/details`)[row],
  search: async (board, text) =>
    block(`boards/${board}/searchable`).flatMap((held, row) =>
      held.includes(text.toLowerCase()) ? [row] : [],
    ),
  media: async (id) =>
    block(`media/${id}/about`) ?? { problem: "This page was saved without sound. --with-audio adds it." },
};

export const source = document.getElementById("overview") ? embedded : served;
