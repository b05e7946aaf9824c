/** The one style sheet of every page. It names no font or image that would have to be loaded. */

export const STYLE = `
:root {
  color-scheme: light dark;
  --page: #fff; --panel: #f6f7f9; --ink: #1c2330; --faint: #5d6778; --rule: #dde1e8; --near: #e4e7ed;
  --red: #c0262d; --red-wash: #fdeaea; --green: #17733b; --green-wash: #e4f5ea;
  --amber: #9a5b00; --amber-wash: #fff3d6; --blue: #1f5cc4; --blue-wash: #e3edfd; --purple: #7a3cc2;
  --mono: ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #12161d; --panel: #1a202a; --ink: #e4e8ef; --faint: #9aa5b6; --rule: #2e3746; --near: #2b3442;
    --red: #ff8585; --red-wash: #431c20; --green: #62d08b; --green-wash: #163523;
    --amber: #f0b94f; --amber-wash: #3a2e12; --blue: #82b1ff; --blue-wash: #192f52; --purple: #c39bf7;
  }
}
* { box-sizing: border-box }
[hidden] { display: none !important }
body { margin: 0; background: var(--page); color: var(--ink); font: 15px/1.5 system-ui, sans-serif; overflow-wrap: break-word }
main { max-width: 1080px; margin: auto; padding: 20px 24px 48px }
main > section + section { margin-top: 40px; padding-top: 24px; border-top: 3px solid var(--rule) }
h1 { display: flex; flex-wrap: wrap; gap: 4px 12px; align-items: center; margin: 0 0 8px; font-size: 21px }
h1 > *, .facts > div { min-width: 0; max-width: 100% }
h2 { margin: 22px 0 8px; font-size: 18px }
h3 { display: inline; font-size: 17px }
h4 { margin: 12px 0 8px }
p { margin: 6px 0 }
a { color: var(--blue) }
code, .explanation { font: 13px/1.55 var(--mono) }
small, .note, figcaption, dt, thead th { color: var(--faint); font-size: 13px; font-weight: 400 }
summary { cursor: pointer; color: var(--faint); font-size: 14px }
:focus-visible { outline: 2px solid var(--blue); outline-offset: 1px }
button { cursor: pointer }
button, input, select, textarea { max-width: 100%; padding: 3px 11px; border: 1px solid var(--rule); border-radius: 5px; background: var(--panel); color: var(--ink); font: inherit }
.lead { font-size: 16px }
.warning { padding: 6px 12px; border-radius: 6px; background: var(--amber-wash) }
.explanation { margin: 10px 0; padding: 10px 14px; border-radius: 6px; background: var(--panel); white-space: pre-wrap }
.wide { overflow-x: auto }
.badge, .level { display: inline-block; padding: 1px 9px; border-radius: 5px; background: var(--blue-wash); color: var(--blue); white-space: nowrap }
.badge { font-size: .85em; font-weight: 700; text-transform: uppercase }
.level { margin: 2px 0; font-size: 14px }
.label { padding: 0 5px; border-radius: 4px; background: var(--near); font-size: 12px }
.border b { display: inline-block; width: 60px }
span.valid { background: var(--green-wash); color: var(--green) }
span.invalid, span.error { background: var(--red-wash); color: var(--red) }
span.unknown { background: var(--amber-wash); color: var(--amber) }
table { margin: 10px 0; border-collapse: collapse; font-size: 14px }
.wide table { width: 100% }
th, td { padding: 4px 10px; border-bottom: 1px solid var(--rule); text-align: left; vertical-align: top }
thead th, .levels th, .number, .word { white-space: nowrap }
tbody th { font-weight: 600 }
.number { text-align: right; font-variant-numeric: tabular-nums }
.compact table { width: auto }
.diff td code { overflow-wrap: anywhere }
.diff td:last-child { font-size: 13px }
.expected { background: var(--green-wash) }
.observed { background: var(--red-wash) }
.facts { display: flex; flex-wrap: wrap; gap: 8px 32px; margin: 12px 0 }
dd { margin: 0 }
.anomaly { margin: 10px 0; padding: 10px 18px; border: 1px solid var(--rule); border-left: 4px solid var(--red); border-radius: 8px }
.anomaly > summary > span { display: inline-block; max-width: 100% }
.anomaly > summary > * { margin-right: 14px }
.anomaly h3 { color: var(--ink) }
.case { padding-left: 14px; border-left: 2px solid var(--rule) }
figure { margin: 14px 0 }
figcaption { display: flex; gap: 4px 16px; justify-content: space-between; align-items: center }
figcaption b { color: var(--ink); font-size: 14px }

svg { display: block; fill: var(--ink); font-size: 13px }
svg .strong { font-weight: 700 }
svg .faint { fill: var(--faint); font-size: 12px }
svg .plain { fill: var(--ink); font-size: 14px }
svg .middle { text-anchor: middle }
svg .end { text-anchor: end }
.grid { stroke: var(--rule) }
.cycle { margin-top: 10px }
.reasons { display: none; margin: 0 0 12px; padding-left: 18px }
.box { fill: var(--panel); stroke: var(--faint) }
.step { font-family: var(--mono); font-weight: 700 }
.edge, .step { fill: currentColor }
.step.idle { color: var(--faint); font-weight: 400 }
.edge .line { fill: none; stroke: currentColor; stroke-width: 2 }
.hue0 { color: var(--red) }
.hue1 { color: var(--blue) }
.hue2 { color: var(--purple) }
.hue3 { color: var(--green) }
.hue4 { color: var(--amber) }

.lanes { display: flex; align-items: flex-start }
.lanes > svg { flex: none }
.scroll { flex: 1; min-width: 0; overflow-x: auto }
.scroll > svg { min-width: 720px }
.proof button { flex: none }
.op { cursor: pointer; outline: none }
.op:focus-visible rect, .op.chosen rect { stroke: var(--ink); stroke-width: 5 }
.call .explanation { max-height: 320px; margin: 4px 0; overflow: auto; overflow-wrap: anywhere }
.op div { padding: 0 2px 0 5px; overflow: hidden; font: 12px/24px var(--mono); white-space: nowrap; text-overflow: ellipsis }
.op rect { fill: var(--blue-wash); stroke: var(--blue); stroke-width: 2 }
.caption { fill: var(--blue); font-size: 12px }
.at-fault rect { fill: var(--red-wash); stroke: var(--red) }
.at-fault.caption { fill: var(--red); font-weight: 700 }
.near rect { fill: var(--near); stroke: var(--page) }
.near div { color: var(--faint); font-size: 11px; line-height: 16px }
.op.fail div { text-decoration: line-through }
.op.info rect { stroke-dasharray: 4 3 }
.near.info rect { fill: none; stroke: var(--faint) }
.fault rect { fill: #f0a020; opacity: .17 }
.fault line { stroke: var(--amber) }
.fault text { fill: var(--amber); font-size: 12px; font-weight: 700 }

.controls, .group { display: flex; flex-wrap: wrap; gap: 6px 16px; align-items: center }
.group { gap: 4px }
.overview { position: relative; margin: 8px 0 4px; background: var(--panel); cursor: pointer; touch-action: pan-y }
.overview .fault rect { opacity: .45 }
.overview .mark { stroke: var(--red); stroke-width: 2 }
.window { position: absolute; inset: 0 auto; min-width: 6px; border: 2px solid var(--blue); border-radius: 3px }
.viewport { height: 330px; overflow: hidden auto; resize: vertical; border: 1px solid var(--rule); border-radius: 6px; font-size: 12px; cursor: grab; user-select: none; touch-action: pan-y }
.track { position: relative; min-height: 100%; margin-left: 100px; border-left: 1px solid var(--rule) }
.track > div, .ruler > div { position: absolute; overflow: hidden; white-space: nowrap }
.track > .ruler { position: sticky; top: 0; z-index: 3; height: 54px; background: var(--page); border-bottom: 1px solid var(--rule) }
.tick { height: 34px; padding-left: 4px; border-left: 1px solid var(--rule); color: var(--faint); line-height: 16px; white-space: pre !important }
.band { inset: 0 auto; min-width: 2px; border-left: 1px solid var(--amber); background: #f0a0202b }
.ruler > .band { top: 34px; padding-left: 4px; background: var(--amber-wash); color: var(--amber); font-weight: 700 }
.client { left: -96px; width: 94px; color: var(--faint); line-height: 22px; text-overflow: ellipsis }
.bar { min-width: 3px; height: 22px; border: 1px solid var(--faint); border-radius: 4px; background: var(--near); font: 12px/20px var(--mono); text-indent: 4px; text-overflow: ellipsis; cursor: pointer }
.bar.fail { color: var(--faint); text-decoration: line-through }
.bar.info { border-style: dashed; background: var(--page) }
.bar.involved { border-color: var(--blue); border-width: 2px; background: var(--blue-wash) }
.bar.at-fault { border-color: var(--red); border-width: 2px; background: var(--red-wash) }
.bar.chosen { z-index: 2; outline: 2px solid var(--ink) }
.count { background: currentColor }
.flag { inset: 0 auto; width: 2px; background: var(--red) }

.chart > svg { width: calc(100% - 60px); margin-left: 60px }
.chart svg { overflow: visible }
.chart figcaption { flex-wrap: wrap }
.key { display: inline-block; margin-left: 14px; white-space: nowrap }
.key i { display: inline-block; width: 10px; height: 10px; margin-right: 5px; border-radius: 2px; background: currentColor }
.chart .ok, .count.ok { color: #4f9d7c }
.chart .fail, .count.fail { color: #aab2c0 }
.chart .info, .count.info { color: #d9822b }
.chart .p50 { color: var(--blue) }
.chart .p99 { color: var(--purple) }
.chart .max { color: #aab2c0 }
.chart .mark { color: var(--red); fill: currentColor; stroke: currentColor }
.key .fault { color: #f0a02055 }
.bars { fill: currentColor }
.curve { fill: none; stroke: currentColor; stroke-width: 2; stroke-linecap: round; stroke-linejoin: round; vector-effect: non-scaling-stroke }

@media (max-width: 700px) {
  main { padding: 14px 12px 32px }
  .anomaly { padding: 8px 10px }
  .explanation { padding: 8px; font-size: 12px }
  .roomy, .cards thead, .cards td:empty { display: none }
  .cycle { width: 490px }
  .edge .plain, .edge .faint { display: none }
  .reasons { display: block }
  figcaption { flex-wrap: wrap }
  .key { margin: 0 14px 0 0 }
  .cards, .cards tbody, .compact .cards { display: block; width: 100% }
  .cards tr { display: flex; flex-wrap: wrap; gap: 2px 14px; padding: 8px 0; border-bottom: 1px solid var(--rule) }
  .cards th, .cards td { min-width: 0; max-width: 100%; padding: 0; border: 0 }
  .cards th { order: -1; width: 100% }
  .cards td[data-heading]::before { content: attr(data-heading) " "; color: var(--faint); font-size: 13px }
}
`;
