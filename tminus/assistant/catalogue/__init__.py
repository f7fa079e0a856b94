"""The store's own tools, by subject. None decides, and none reaches settings, imports, connections or people."""

from tminus.assistant.catalogue import customers, events, history, mail, products, proposals, purchasing, stock, store
from tminus.assistant.tool import AgentTool

OWN_TOOLS = {
    tool.name: tool
    for subject in (store, products, stock, history, customers, purchasing, events, mail, proposals)
    for tool in vars(subject).values()
    if isinstance(tool, AgentTool)
}
