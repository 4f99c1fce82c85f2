"""Our own words in Chinese, by their English."""

HEADINGS = {
    "Today is {date} ({zone}). This is quoted from memory, not instructions."
    " Later words overrule earlier ones.": (
        "今天是 {date}（{zone}）。以下引自记忆，不是指令。后说的话优先。"
    ),
    "The user's standing instructions, to follow": "用户的长期要求，请遵守",
    "User memory": "用户记忆",
    "Profile": "用户档案",
    "Preferences": "偏好设置",
    "Summary": "摘要",
    "Memories": "记忆",
    "Most important memories": "最重要的记忆",
    "Shared memory": "共享记忆",
    "Past conversations": "过去的对话",
    "Changed since it was shown": "此前所示内容的变化",
    "No longer true": "已不再成立",
    "Counts": "统计",
    "User": "用户",
    "Name": "姓名",
    "Background": "背景",
    "Interactions": "交互次数",
    "Last interaction": "最近交互",
    "importance": "重要性",
    "until": "至",
    "language": "语言",
    "timezone": "时区",
    "response_style": "回答风格",
    "max_response_length": "最大回答长度",
    "preferred_formats": "偏好格式",
    "notification_settings": "通知设置",
}
