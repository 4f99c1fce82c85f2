"""User memory in other agent frameworks. Import the module that is named after yours."""
