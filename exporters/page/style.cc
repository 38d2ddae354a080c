#include "exporters/page/sections.h"

namespace cpuwarden {

// Whatever a colour says is also said by a word, a weight or a pattern.
std::string_view page_style() {
  return R"css(
:root { color-scheme: light dark; --page: #fff; --text: #1b1f24; --faint: #57606a; --line: #b6bec7;
  --card: #f6f8fa; --owned: #dcebff; --bar: #0b5cc4; --warning: #8a5300; --critical: #b91c28;
  --hatch: #fbdcc0; --healthy: #17692f; }
@media (prefers-color-scheme: dark) {
  :root { --page: #0f1318; --text: #e6edf3; --faint: #a2adb8; --line: #46505b; --card: #181e25;
    --owned: #16304f; --bar: #6cb2ff; --warning: #f0b849; --critical: #ff8c85; --hatch: #573117;
    --healthy: #6fdd8b; }
}
* { box-sizing: border-box; }
body { max-width: 110rem; margin: 0 auto; padding: 1rem 1.25rem; background: var(--page);
  color: var(--text); font: 14px/1.4 system-ui, sans-serif; overflow-wrap: anywhere; }
header { display: flex; flex-wrap: wrap; gap: 0 1rem; align-items: baseline; }
h1 { margin: 0; font-size: 1.5rem; }
h2 { margin: 1rem 0 .4rem; font-size: 1.1rem; }
h3 { margin: .6rem 0 .3rem; font-size: 1em; }
p { margin: .2rem 0; }
a { color: var(--bar); }
footer a { margin-left: .75rem; white-space: nowrap; }
nav { display: flex; flex-wrap: wrap; gap: .2rem 1.5rem; margin: .3rem 0; }
nav span a + a { margin-left: .4rem; }
code { font: 12px/1.4 ui-monospace, monospace; }
.id, .command { user-select: all; }
.command { display: block; margin: .3rem 0 .2rem; padding: .3rem .5rem; background: var(--page);
  border: 1px solid var(--line); border-radius: 3px; }
ul, ol { margin: .2rem 0; padding-left: 1.4rem; }
.names { columns: 22rem; padding: 0; list-style: none; }
small, .note, header p, footer { color: var(--faint); font-weight: normal; }
small, .note, footer { font-size: 12px; }
details, footer { margin-top: .8rem; }
summary { cursor: pointer; }
table { border-collapse: collapse; }
th, td { padding: .15rem 1rem .15rem 0; text-align: left; vertical-align: top; }
#sources td:not(:last-child) { white-space: nowrap; }

.cards { display: grid; gap: .5rem; grid-template-columns: repeat(auto-fit, minmax(min(28rem, 100%), 1fr)); }
.card { --tone: var(--faint); padding: .4rem .7rem; background: var(--card);
  border-left: 4px dotted var(--tone); }
.card h3 { margin: 0; }
.card.warning { --tone: var(--warning); border-left-style: solid; }
.card.critical { --tone: var(--critical); border-left: 8px double var(--tone); }
.card.healthy { --tone: var(--healthy); border-left-style: solid; }
.card.pending { --tone: var(--warning); border-left-style: dashed; }
#health, #verdict { margin: .6rem 0; }
#health { font-size: 1.1rem; }
.card:target { outline: 2px solid var(--bar); }
.tag { color: var(--tone); text-transform: uppercase; }

.cores { display: grid; gap: 6px; grid-template-columns: repeat(auto-fill, minmax(min(28rem, 100%), 1fr)); }
.core { border: 1px solid var(--line); border-radius: 3px; overflow: hidden; }
.cpu { --fill: none; display: flex; gap: 1ch; padding: 2px 6px 4px; white-space: nowrap;
  font: 13px/1.4 ui-monospace, monospace; color: var(--faint);
  background: linear-gradient(var(--bar), var(--bar)) left bottom / var(--load) 3px no-repeat, var(--fill); }
.cpu b { flex: 0 0 3ch; text-align: right; color: var(--text); font-weight: normal; }
.cpu span { overflow: hidden; text-overflow: ellipsis; }
.pool { flex: 0 0 11ch; }
.owner { flex: 1 1 12ch; white-space: normal; }
.load { flex: 0 0 4.2ch; text-align: right; }
.epp { flex: 0 1 20.5ch; }
.exclusive { --fill: var(--owned); color: var(--text); }
.leaked, .stranded, .unaccounted, .conflict, .unknown { color: var(--text);
  --fill: repeating-linear-gradient(135deg, var(--hatch) 0 4px, transparent 4px 8px); }
.cpu:not(.shared, .reserved) .pool { font-weight: bold; }
.faulty { box-shadow: inset 0 0 0 2px var(--critical); }
.fault { flex: none; color: var(--critical); font-weight: bold; }
.reserved .pool { font-style: italic; }
.dense .cores { gap: 3px; grid-template-columns: repeat(auto-fill, minmax(10rem, 1fr)); }
.dense .cpu { gap: .6ch; padding: 0 3px 2px; font-size: 11px; }
.dense .pool { flex: 1 1 0; }
.dense .epp { flex: 0 0 3.2ch; }
#owners { columns: 29rem; margin: 0; font-size: 13px; }
#owners div { display: flex; break-inside: avoid; }
dt { flex: 0 0 4ch; font: bold 13px/1.4 ui-monospace, monospace; }
dd { margin: 0; }
dd small { display: inline-block; }

figure { margin: 0 0 0 2.8rem; }
.plot, .axis { position: relative; }
.axis { height: 1.3rem; }
.axis span, .scale span { position: absolute; font-size: 11px; color: var(--faint); white-space: nowrap; }
.axis span { padding-left: 2px; border-left: 1px solid var(--faint); }
.axis { overflow: hidden; }
.scale span { right: 100%; padding-right: 4px; transform: translateY(50%); }
svg { display: block; width: 100%; height: 110px; background: var(--card); fill: var(--bar); }
.rule { stroke: var(--faint); stroke-width: 1; stroke-dasharray: 2 4; vector-effect: non-scaling-stroke; }
.pair { display: flex; flex-wrap: wrap; gap: 0 2rem; }
.length, th { white-space: nowrap; }
.time { overflow-wrap: normal; }
td details { margin: 0; }

@media (min-width: 40rem) { .time { white-space: nowrap; } }
@media (max-width: 32rem) {
  body { padding: .6rem; }
  .time { width: 6.5rem; font-size: 12px; }
  .time, .time + td { padding-right: .5rem; }
  .roomy .cpu { flex-wrap: wrap; row-gap: 0; }
  .roomy .owner { order: 1; flex-basis: 100%; padding-left: 4ch; }
  .roomy .pool { flex: 1 1 11ch; }
  .roomy .epp { flex: none; }
  #sources td:not(:last-child) { white-space: normal; }
}
)css";
}

}  // namespace cpuwarden
