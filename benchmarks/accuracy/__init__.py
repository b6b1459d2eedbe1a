"""How often the decisions are right. The unit tests hold the quick ones among these figures to their floors."""
