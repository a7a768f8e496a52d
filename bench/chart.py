"""Draws ratios as horizontal bars."""

from html import escape

LABELS, BARS, MARGIN, ROW, TOP = 150, 460, 60, 24, 40


def ratio_chart(title: str, ratios: dict[str, float]) -> str:
    """An SVG with a dashed line at 1."""
    scale = BARS / max(1.0, *ratios.values())
    width, bottom = LABELS + BARS + MARGIN, TOP + ROW * len(ratios)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{bottom + ROW}"'
        ' font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="10" y="22" font-weight="bold">{escape(title)}</text>',
    ]
    for index, (name, ratio) in enumerate(ratios.items()):
        y, length = TOP + ROW * index, round(ratio * scale)
        parts += [
            f'<text x="{LABELS - 8}" y="{y + 14}" text-anchor="end">{escape(name)}</text>',
            f'<rect x="{LABELS}" y="{y}" width="{length}" height="{ROW - 6}" fill="#3b7ea1"/>',
            f'<text x="{LABELS + length + 6}" y="{y + 14}">{ratio:.2f}x</text>',
        ]
    one = LABELS + round(scale)
    parts += [
        f'<path d="M{one} {TOP - 4}V{bottom}" stroke="black" stroke-dasharray="4 3"/>',
        f'<text x="{one}" y="{bottom + 15}" text-anchor="middle">better peer</text>',
        "</svg>\n",
    ]
    return "\n".join(parts)
