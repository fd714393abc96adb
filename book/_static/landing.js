// The landing page's sliders. They only look up the O/E values that book/index.py computed.
document.addEventListener("DOMContentLoaded", () => {
  const panel = document.getElementById("landing");
  if (!panel) return;
  const { sliders, rows, axis, oe } = JSON.parse(panel.dataset.grid);
  const WORDS = [
    { title: "Case mix", what: "have a family history" },
    { title: "Biopsy practice", what: "are biopsied" },
  ];
  const MEN = 20;

  const [low, high] = axis.limits.map(Math.log);
  const place = (ratio) => (100 * (Math.log(ratio) - low)) / (high - low);
  const all = (selector, parent = panel) => [...parent.querySelectorAll(selector)];

  const man = `<svg viewBox="0 0 10 20"><circle cx="5" cy="3" r="2.6"/>
    <path d="M1 9a2.5 2.5 0 0 1 2.5-2.5h3A2.5 2.5 0 0 1 9 9v5H7.5v6h-5v-6H1z"/></svg>`;
  const control = ({ stops, home, start }, i) => `
    <div class="control" style="--colour: ${rows[i + 1].colour}; --home: ${stops.indexOf(home) / (stops.length - 1)}">
      <label for="landing-${i}">${WORDS[i].title}</label>
      <div class="share" aria-hidden="true"><b></b> ${WORDS[i].what}</div>
      <div class="men" aria-hidden="true">${man.repeat(MEN)}</div>
      <input id="landing-${i}" type="range" min="${stops[0]}" max="${stops.at(-1)}" step="${stops[1] - stops[0]}"
        value="${start}" autocomplete="off" aria-describedby="landing-home-${i}">
      <div class="home" id="landing-home-${i}">${home}% in training</div>
    </div>`;
  const row = ({ label, colour }) => `
    <div class="estimate" style="--colour: ${colour}">
      <span class="name">${label}</span>
      <span class="track" aria-hidden="true"><span class="gap"></span><span class="dot"></span></span>
      <span class="value"></span>
    </div>`;
  panel.innerHTML = `
    <div class="top"><span>Change the clinic, not the model.</span>
      <button type="button">Match training</button></div>
    <div class="controls">${sliders.map(control).join("")}</div>
    <div class="estimates" style="--ideal: ${place(1)}%">
      <div class="heading">Observed ÷ expected cancers (O/E)</div>
      ${rows.map(row).join("")}
      <div class="axis" aria-hidden="true"><span class="track">
        ${axis.ticks.map((tick) => `<span style="left: ${place(tick)}%">${tick}</span>`).join("")}
      </span></div>
    </div>
    <div class="reading" role="status"></div>
    <div class="source">Synthetic cohorts. An O/E of 1 is ideal.</div>`;

  const inputs = all("input");
  function show() {
    const [i, j] = inputs.map((input, k) => sliders[k].stops.indexOf(input.valueAsNumber));
    all(".control").forEach((box, k) => {
      const share = inputs[k].valueAsNumber;
      inputs[k].setAttribute("aria-valuetext", `${share}% ${WORDS[k].what}`);
      box.querySelector("b").textContent = `${share}%`;
      all("svg", box).forEach((icon, n) => icon.classList.toggle("on", n < (share * MEN) / 100));
    });
    const values = oe[i][j].map((ratio) => ratio.toFixed(2));
    all(".estimate").forEach((line, k) => {
      line.style.setProperty("--at", `${place(oe[i][j][k])}%`);
      line.querySelector(".value").textContent = values[k];
    });
    const [found, weighted] = [values[0], values.at(-1)].map((value) => Math.round(100 * value));
    panel.querySelector(".reading").innerHTML =
      `For every 100 cancers that the model expects, this clinic finds <b>${found}</b>. ` +
      `Weighted to match training, it finds <b>${weighted}</b>.`;
  }
  panel.addEventListener("input", show);
  panel.querySelector("button").addEventListener("click", () => {
    inputs.forEach((input, k) => (input.value = sliders[k].home));
    show();
  });
  show();
  document.getElementById("fig-landing").classList.add("landing-still");
});
