"""The graph that `langgraph dev` serves. The server brings the saver and the store."""

import os
from pathlib import Path

from langchain.chat_models import init_chat_model

from agent_memory import AgentMemory, ConfigError
from sales_agent.agent import sales_agent
from sales_agent.sample import sample_database

if not os.environ.get("SALES_MODEL"):
    raise ConfigError("SALES_MODEL is not set. Copy .env.example to .env, and name a model there.")

graph = sales_agent(
    init_chat_model(os.environ["SALES_MODEL"]),
    AgentMemory(),
    Path(os.environ.get("SALES_DB") or sample_database(Path("data/sales.db"))),
)
