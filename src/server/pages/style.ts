/** What the service's pages add to the style of a report. */

export const SERVICE_STYLE = `
header { display: flex; flex-wrap: wrap; gap: 4px 24px; justify-content: space-between; align-items: center; min-height: 48px; padding: 6px max(12px, 50% - 516px); border-bottom: 1px solid var(--rule); background: var(--panel) }
nav, .tabs, .links, .pager { display: flex; flex-wrap: wrap; gap: 4px 16px; align-items: center }
nav a, .tabs a { padding: 4px 0; text-decoration: none }
[aria-current] { color: var(--ink); font-weight: 700; box-shadow: 0 2px var(--blue) }
#who { min-width: 0; color: var(--faint); font-size: 13px }
main:focus { outline: none }
#notice:empty, #toast:empty, output:empty { display: none }
#toast { position: fixed; inset: auto 12px 12px; z-index: 5; width: fit-content; margin: auto; padding: 8px 16px; border-radius: 6px; background: var(--ink); color: var(--page) }
output { display: block; flex-basis: 100%; color: var(--red) }
.panel { margin: 10px 0; padding: 10px 14px; border: 1px solid var(--rule); border-radius: 8px }
.panel > summary { color: var(--ink); font-size: 15px; font-weight: 600 }
form { display: flex; flex-wrap: wrap; gap: 8px 12px; align-items: end }
details > form { margin-top: 8px }
form p { flex-basis: 100%; min-width: 0; margin: 0 }
form label { display: grid; max-width: 100%; grid-template-columns: minmax(0, auto); color: var(--faint); font-size: 13px }
form label > * { font-size: 15px }
form label.grow { flex: 1 1 220px }
.filters { display: flex; flex-wrap: wrap; gap: 8px 24px; justify-content: space-between; align-items: center; margin: 10px 0 }
.pager { margin: 10px 0; color: var(--faint) }
a.label { display: inline-block; max-width: 100%; margin: 1px 0; color: var(--ink); text-decoration: none }
a.label:hover { text-decoration: underline }
td > small, th > small { display: block }
.cards tbody th { min-width: 180px }
[aria-busy="true"]:not(.viewport) { cursor: progress; opacity: .6 }
#brief { padding-left: 14px; border-left: 2px solid var(--rule) }
#brief h4 { margin-top: 20px }
#brief .explanation > div { padding-left: 2ch; text-indent: -2ch }
.lines { overflow-x: auto; white-space: pre }
.tabs { gap: 4px 10px; font-size: 14px }
[type=search] { width: 220px }
`;
