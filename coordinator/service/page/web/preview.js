// Shows a cooked asset as the engine would get it, and again whenever an edit changes it.
import { follow, get_blob } from "./api.js";
import { card, empty, failure, fill, h, size } from "./dom.js";
import { font_preview } from "./font.js";
import { mesh_preview } from "./mesh.js";
import { pack_contents } from "./pack.js";
import { texture_preview } from "./texture.js";

const max_size = 256 << 20;

function url_of(blob, signal) {
  const url = URL.createObjectURL(blob);
  signal.addEventListener("abort", () => URL.revokeObjectURL(url));
  return url;
}

const image = (blob, signal) => h("div.stage", h("img", { src: url_of(blob, signal), alt: "Preview" }));

async function waveform(blob) {
  const samples = (await new OfflineAudioContext(1, 1, 8000).decodeAudioData(await blob.arrayBuffer())).getChannelData(
    0,
  );
  const bars = 120;
  const peaks = Array.from({ length: bars }, (_, i) =>
    samples
      .subarray((i * samples.length) / bars, ((i + 1) * samples.length) / bars)
      .reduce((most, sample) => Math.max(most, Math.abs(sample)), 0),
  );
  return h(
    "div.wave",
    peaks.map((peak) => h("span", { style: { height: `${100 * Math.min(peak, 1)}%` } })),
  );
}

async function sound(blob, signal) {
  // A long piece would take gigabytes to decode at once.
  const wave = blob.size < 8 << 20 && (await waveform(blob).catch(() => null));
  return h("div.stage.sound", wave, h("audio", { controls: true, src: url_of(blob, signal) }));
}

async function texture(blob, signal, subject) {
  try {
    return texture_preview(await blob.arrayBuffer(), signal);
  } catch (error) {
    const input = await get_blob("input", subject, signal).catch(() => Promise.reject(error));
    return [image(input, signal), h("p.controls.muted", `This is the source image. ${error.message}`)];
  }
}

const viewers = {
  image,
  sound,
  texture,
  mesh: async (blob, signal) => mesh_preview(await blob.arrayBuffer(), signal),
  font: async (blob) => font_preview(await blob.arrayBuffer()),
};

async function content_of(preview, subject, signal) {
  if (preview.problem) return failure({ message: preview.problem }, "This asset cannot be cooked");
  if (preview.kind === "pack") return pack_contents(subject, signal);
  if (preview.size === 0) return empty("The cooked file is empty");
  const description = preview.description && h("pre.description", { tabindex: 0 }, preview.description);
  const viewer = viewers[preview.kind];
  if (!viewer) return description;
  const shown =
    preview.size > max_size
      ? empty("Too large to show here")
      : await get_blob("cooked", subject, signal)
          .then((blob) => viewer(blob, signal, subject))
          .catch((error) => empty("No preview", error.message));
  return [shown, description && h("details", h("summary", "What the file holds"), description)];
}

export function preview_card(subject, asset, signal, on_change) {
  const [body, note] = [h("div.preview"), h("span.muted")];
  let shown = null;
  async function show(preview) {
    const own = new AbortController();
    const content = await content_of(preview, subject, AbortSignal.any([signal, own.signal]));
    if (shown) on_change();
    shown?.abort();
    shown = own;
    fill(body, content);
    fill(note, !preview.problem && `${size(preview.size)}, as cooked for ${subject.platform}`);
  }
  function start() {
    fill(body, h("div.loading", { "aria-label": "Cooking" }));
    follow("preview", subject, signal, show, (error) => fill(body, failure(error)));
  }
  // Looking at a name must not set off a whole level's work, or a long tool.
  if (asset.state !== "built" && (asset.rule.is_pack || asset.rule.command.length > 0)) {
    fill(body, empty("This may take a while to cook", h("button", { onclick: start }, "Cook and show it")));
  } else {
    start();
  }
  return card(asset.rule.is_pack ? "Contents" : "Preview", note, body);
}
