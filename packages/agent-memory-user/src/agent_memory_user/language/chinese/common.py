"""The Chinese characters that say nothing of what a text is about."""

COMMON_WORDS = frozenset("我你您他她它的了是有在对對很也都把吧请請这這那和就吗嗎呢啊们們个個")
