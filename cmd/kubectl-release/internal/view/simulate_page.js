// The player reads each step from its row in the table.
const player = document.querySelector('.player');
const part = selector => player.querySelector(selector);
const rows = [...document.querySelectorAll('tr.step')];
const slider = part('input');
const podsPerMark = Math.ceil(player.dataset.slots / 50);
const marksFor = pods => Math.ceil(pods / podsPerMark);
let timer;

// marks returns one class name for each mark of the pods in the given states.
function marks(row, states) {
  const names = [];
  let pods = 0;
  for (const state of states) {
    pods += Number(row.querySelector('.bar .' + state)?.dataset.count ?? 0);
    while (names.length < marksFor(pods)) names.push('pod ' + state);
  }
  return names;
}

function draw(box, names, limit, beyond) {
  while (names.length < marksFor(limit)) names.push('pod free');
  names.splice(marksFor(limit), 0, 'limit');
  names.push(...beyond);
  while (names.length <= marksFor(player.dataset.slots)) names.push('pod');
  box.replaceChildren(...names.map(className => Object.assign(document.createElement('i'), {className})));
}

function show(step) {
  slider.value = step; // the slider keeps it in range
  const at = slider.valueAsNumber, row = rows[at];
  const cell = name => row.querySelector('td.' + name).textContent;
  draw(part('.all'), marks(row, ['new', 'starting', 'old', 'old-unready']), player.dataset.ceiling, marks(row, ['terminating']));
  draw(part('.up'), marks(row, ['new', 'old']), player.dataset.floor, []);
  part('.total').textContent = 'Pods: ' + cell('total');
  part('.available').textContent = 'Available: ' + cell('available');
  part('.sentence').textContent = cell('sentence');
  part('.position').textContent = `Step ${at + 1} of ${rows.length}`;
  document.querySelector('.current')?.classList.remove('current');
  row.classList.add('current');
  const cursor = document.querySelector('.cursor');
  cursor.setAttribute('width', cursor.dataset.width);
  cursor.setAttribute('x', at * cursor.dataset.width);
  if (at === rows.length - 1) pause();
}

function pause() {
  clearInterval(timer);
  timer = undefined;
  part('.play').textContent = 'Play';
}

function play() {
  if (slider.valueAsNumber === rows.length - 1) show(0);
  timer = setInterval(() => show(slider.valueAsNumber + 1), Math.min(1200, 30000 / rows.length));
  part('.play').textContent = 'Pause';
}

function goTo(step) {
  pause();
  show(step);
}

part('.back').onclick = () => goTo(slider.valueAsNumber - 1);
part('.next').onclick = () => goTo(slider.valueAsNumber + 1);
part('.play').onclick = () => timer ? pause() : play();
slider.oninput = () => goTo(slider.valueAsNumber);
rows.forEach((row, step) => row.onclick = () => goTo(step));
if (podsPerMark > 1) part('.scale').textContent = `One symbol stands for ${podsPerMark} pods.`;
player.hidden = false;
show(0);
