#include "dataset/score/page.h"

const char *const tu_page_style[] = {
    ":root{--ink:#1c2430;--soft:#5b6675;--line:#dfe3e9;--blue:#1f63d1}",
    "*{box-sizing:border-box}",
    "body{margin:0 auto;padding:28px 24px 56px;max-width:1180px;background:#f6f7f9;"
    "color:var(--ink);font:15px/1.45 system-ui,sans-serif;print-color-adjust:exact}",
    "h1{margin:0;font-size:26px}h2{margin:38px 0 0;font-size:19px}h3{margin:0 0 "
    "8px;font-size:14px}",
    "p{margin:4px 0 12px;color:var(--soft)}code{color:var(--ink);overflow-wrap:anywhere}",
    "code,bdi,th,text{unicode-bidi:isolate}",
    "dl,dd,figure{margin:0}dt{color:var(--soft);font-size:13px}",
    "dd,td{font-variant-numeric:tabular-nums}",
    ".card,.figures div,.measures{background:#fff;border:1px solid var(--line);border-radius:8px}",
    ".figures{display:grid;grid-template-columns:repeat(auto-fit,minmax(130px,1fr));gap:12px;"
    "margin:18px 0 12px}",
    ".figures div{padding:10px 16px}.figures dd{font-size:28px;font-weight:600}",
    ".measures{display:grid;grid-template-columns:repeat(auto-fit,minmax(92px,1fr));gap:8px;"
    "padding:10px 16px}",

    /* Tables. */
    "table{border-collapse:separate;border-spacing:0}th{font-weight:400}",
    ".scores{overflow:auto}.scores.long{max-height:620px}.scores table{width:100%}",
    ".scores th,.scores td{padding:4px 16px;text-align:right;white-space:nowrap;"
    "border-bottom:1px solid #eef0f3}",
    ".scores th:first-child{text-align:left}.none{color:#7c8694}",
    ".scores td:nth-child(4){width:20%;min-width:70px;padding-left:0}",
    ".scores thead th{position:sticky;top:0;padding-block:8px;background:#fff;color:var(--soft);"
    "font-size:13px;border-color:var(--line)}",
    ".scores tfoot tr>*{position:sticky;bottom:0;padding-block:7px;background:#eef3fb;"
    "font-weight:600;border:0}",
    ".scores i{display:block;height:8px;border-radius:4px;"
    "background:linear-gradient(90deg,var(--blue) var(--v),#e3e8f0 0)}",
    ".scores svg{width:60px;height:20px;vertical-align:middle;background:#edf0f5;fill:#7ea6e6}",

    /* Curves. */
    ".charts{display:grid;grid-template-columns:repeat(auto-fit,minmax(300px,1fr));gap:12px}",
    ".charts .card,.matrix,.pairs{padding:14px 16px}.charts svg{display:block;width:100%}",
    ".charts text{font-size:11px;fill:var(--soft);text-anchor:middle}",
    ".charts path{fill:none;stroke-linejoin:round}",
    ".key{display:flex;flex-wrap:wrap;gap:2px 14px;margin:8px 0 0;padding:0;list-style:none;"
    "font-size:13px}",
    ".key i{display:inline-block;width:16px;margin-right:6px;vertical-align:middle;"
    "border-top:3px solid}",

    /* Confusions. */
    ".confusions{display:flex;flex-wrap:wrap;gap:12px}",
    ".matrix{flex:1 1 auto;max-width:100%;overflow-x:auto}.pairs{flex:1 1 auto;max-width:100%}",
    ".matrix table{margin:auto;border-spacing:1px;font-size:13px}",
    ".matrix td{min-width:var(--cell);height:var(--cell);padding:0 2px;text-align:center;"
    "background:#f6f7f9}",
    ".matrix .many{font-size:11px}.matrix th{white-space:nowrap;text-align:right;padding:0 8px}",
    ".matrix thead th{padding:0 0 6px;vertical-align:bottom;text-align:center}",
    ".matrix thead bdi{writing-mode:vertical-rl;text-orientation:sideways;rotate:180deg}",
    ".matrix .rest{font-style:italic;color:var(--soft)}",
    ".matrix .corner{padding:0 8px 6px;text-align:right;color:var(--soft)}",
    ".matrix .hit{background:rgb(31 99 209/var(--a))}",
    ".matrix .slip{background:rgb(208 52 32/var(--a))}.matrix .deep{color:#fff}",
    ".pairs table{width:100%;font-size:13px}.pairs th{color:var(--soft);text-align:left}",
    ".pairs tr>*{padding:3px 8px 3px 0;border-bottom:1px solid #eef0f3}",
    ".pairs td:not(:last-child){overflow-wrap:anywhere}",
    ".pairs tr>:last-child{padding-right:0;text-align:right}",

    /* Pictures. */
    ".gallery{display:grid;grid-template-columns:repeat(auto-fill,minmax(320px,1fr));gap:12px;"
    "margin-top:12px}",
    ".gallery figure{overflow:hidden;break-inside:avoid}",
    ".frame{position:relative;aspect-ratio:4/3;background:#171c24}",
    ".frame>*{position:absolute;width:100%;height:100%;object-fit:contain}",
    "figcaption{padding:8px 12px;font-size:13px;color:var(--soft)}",
    "figcaption bdi{display:block;color:var(--ink);font-weight:600;overflow-wrap:anywhere}",
    ".frame path{fill:none;stroke:currentColor;stroke-width:2;stroke-linejoin:round;"
    "pointer-events:all}",
    ".frame .blank{fill:#39424f}.frame .dots{stroke-width:5;stroke-linecap:round}",
    ".frame g{filter:drop-shadow(0 0 1px #000)}",
    ".frame .truth path:not(.dots){stroke-dasharray:6 4}.frame path:hover{stroke-width:4}",
    ".frame text{font-size:13px;font-weight:600;fill:currentColor;stroke:#11151b;stroke-width:3.5;"
    "stroke-linejoin:round;paint-order:stroke;pointer-events:none}",
    ".right{color:#35d67a}.missed{color:#ffd21f}.false{color:#ff5a4f}.confused{color:#dc8cff}",
    ".ignored{color:#aab3c0}.frame .right,.frame .ignored{stroke-width:1.25}",
    "#pictures .key{padding:8px 14px;border-radius:8px;background:#171c24;color:#fff}",
    "#pictures .dashed{border-top-style:dashed}#pictures label{margin-right:16px}",
    "#truth:not(:checked)~.gallery .truth,#found:not(:checked)~.gallery .found,"
    "#right:not(:checked)~.gallery .right{display:none}",
    "@media(max-width:760px){.scores tr>:is(:nth-child(4),:last-child){display:none}",
    ".scores th,.scores td{padding-inline:6px}}",
    "@media print{.scores.long{max-height:none}.charts .card,.matrix{break-inside:avoid}}",
    NULL,
};
